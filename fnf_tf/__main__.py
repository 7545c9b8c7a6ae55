"""The `fnf` command: `fnf NAME` runs `python -m fnf_tf.NAME`."""

import runpy
import sys

from fnf_tf import __version__

COMMANDS = {
    "predict": "score articles with the bundled detector, or your own",
    "serve": "serve the page, and TensorFlow Serving's REST API",
    "finetune": "train a detector on labelled articles, and export it",
    "audit": "describe a data set, and find its duplicates and shortcuts",
    "evaluate": "evaluate and stress-test a detector, and write a report",
    "drift": "say whether new articles have moved away from a detector's data",
    "select": "pick the articles that are most worth labelling",
    "adapt": "update a detector from new labelled articles",
    "calibrate": "set a detector's thresholds for your false positive rate and prevalence",
    "prepare": "turn raw text into a vocabulary and a corpus",
    "pretrain": "train a language model on a prepared corpus",
    "export": "add a finished run to a serving directory",
    "reproduce": "run the paper's whole study, and write its report",
}


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if command in COMMANDS:
        del sys.argv[1]
        # Commands share flag names, so only one may be imported.
        runpy.run_module(f"fnf_tf.{command}", run_name="__main__", alter_sys=True)
    elif command == "--version":
        print(__version__)
    elif command in ("--help", "-h", "help"):
        print("Usage: fnf COMMAND [flags]\n")
        for name, summary in COMMANDS.items():
            print(f"  {name:<11}{summary}")
        print("\n`fnf COMMAND --help` lists a command's flags.")
    else:
        sys.exit(f"Error: There is no command {command}. Choose from {', '.join(COMMANDS)}.")


if __name__ == "__main__":
    main()
