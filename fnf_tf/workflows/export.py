"""A finished run to a directory that others use."""

from fnf_tf.config.runs import ExportConfig
from fnf_tf.exporting.cards import CARD_FILE
from fnf_tf.exporting.huggingface import write_huggingface_model
from fnf_tf.inference.versions import GRAPH_FILE, list_versions
from fnf_tf.models.storage import StoredModel
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path
from fnf_tf.workflows.stages.versions import ModelSource, add_version, check_serving_directory


def export(config: ExportConfig) -> Path:
    """Writes a detector's next version, a language model without its checkpoints, or a Hugging Face checkpoint.

    Args:
        config: The run or the export to read, and the output directory.

    Returns:
        The directory that it wrote.
    """
    path = Path(config.model)
    if not (StoredModel.exists_in(path) or (path / GRAPH_FILE).exists() or list_versions(path)):
        raise UserError(f"{config.model} is not a finished run. Pass the --output_dir of a run that has ended.")
    source = ModelSource.load(config.model)
    directory = files.get_output_directory(config.output_dir, "export", config.model)
    if config.format == "huggingface" or not source.model.classes:
        with files.lock_directory(directory, files.get_temp_path(directory, "lock")):
            files.require_unused(directory)
            with files.stage_directory(directory) as staged:
                if config.format == "huggingface":
                    write_huggingface_model(source.model, staged)
                else:
                    source.model.save(staged, config.float16)
        return directory
    if config.float16:
        raise UserError("--float16 applies only to a language model, and this is a detector. Leave it out.")
    check_serving_directory(directory)
    extra_files = source.list_extra_files()
    if config.card:
        extra_files[CARD_FILE] = Path(config.card)
    return add_version(source.model, directory, extra_files)
