"""Joins the committed domain labels to their articles, for `fnf reproduce --domains`.

python benchmarks/domain_articles.py --data=fnf2024.csv --more=paper_examples.csv > domains.csv
"""

import csv
import sys

from absl import app, flags

from fnf_tf.config.tables import TableOptions
from fnf_tf.data.io.articles import read_unlabelled
from fnf_tf.data.io.spreadsheets import format_csv_line
from fnf_tf.data.labelled.reading import read_labelled
from fnf_tf.data.labelled.seen_rows import hash_row
from fnf_tf.utils.files import Path

DATA = flags.DEFINE_string("data", None, "Fake News Filipino 2024.", required=True)
MORE = flags.DEFINE_string("more", None, "A table with the columns text and domain, to add as it is.")
LABELS = Path(__file__).parent.parent / "docs" / "reproduction" / "domains.csv"


def main(_):
    domains = dict(list(csv.reader(LABELS.read_text().splitlines()))[1:])
    texts = {hash_row(article.text): article.text for article in read_unlabelled([Path(DATA.value)], TableOptions())}
    if missing_hashes := domains.keys() - texts.keys():
        sys.exit(f"Error: {DATA.value} lacks {len(missing_hashes)} of the labelled articles.")
    extra_articles = read_labelled(Path(MORE.value), TableOptions(label_column="domain")) if MORE.value else []
    rows = [
        *((domain, texts[row_hash]) for row_hash, domain in domains.items()),
        *((article.label, article.text) for article in extra_articles),
    ]
    sys.stdout.writelines(map(format_csv_line, [("domain", "text"), *rows]))


if __name__ == "__main__":
    app.run(main)
