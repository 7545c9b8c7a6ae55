"""Scores texts with scikit-learn, on the same hashed TF-IDF of character and word n-grams as `ngram`."""

import sklearn
from protocol import read_workload, serve_rounds
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import SGDClassifier
from sklearn.pipeline import make_pipeline, make_union

workload = read_workload()
model_config = workload["model"]


def create_vectorizer(**settings):
    counts = HashingVectorizer(
        n_features=model_config["buckets"], lowercase=False, alternate_sign=False, norm=None, **settings
    )
    return make_pipeline(counts, TfidfTransformer(sublinear_tf=True))


model = make_pipeline(
    make_union(
        create_vectorizer(analyzer="char", ngram_range=(2, model_config["longest_char_ngram"])),
        create_vectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, model_config["longest_word_ngram"])),
    ),
    SGDClassifier("log_loss"),
).fit(workload["texts"][:200], workload["labels"][:200])
serve_rounds(f"scikit-learn {sklearn.__version__}", lambda **_: model.predict_proba(workload["texts"]))
