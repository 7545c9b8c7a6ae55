import bz2
import collections
import html
import re

import pytest

from fnf_tf import UserError
from fnf_tf.config.corpus import WikiOptions
from fnf_tf.data.corpus.mediawiki import read_articles
from fnf_tf.data.corpus.wikitext import extract_prose
from fnf_tf.utils.files import Path
from tests.support import read_sample_rows, write_dump

PAGE = """{{Infobox|pangalan=Bayan|{{nested|1}}}}
[[Talaksan:Mapa.png|thumb|Ang [[mapa]] nito.]]
Ang '''Bayan''' ({{IPA|bajan}}) ay [[Lungsod (uri)|lungsod]] sa [[pulo]]ng ito.<ref name="a">Aklat, {{cite|x}}.</ref>
<!-- Tala. -->
== Kasaysayan ==
{| class="wikitable"
| Isang selda. || Isa pa.
|}
* Isang item sa talaan.
Itinatag ito&nbsp;noong 1900, ayon sa [http://example.org talaan].
[[Kategorya:Mga bayan]]
[[en:Town]]"""


def read_dump(path, **options):
    dropped = collections.Counter()
    return list(read_articles(Path(path), WikiOptions(**options), 0, dropped)), dropped


def test_only_prose_is_kept():
    prose = "Ang Bayan ay lungsod sa pulong ito.\nItinatag ito noong 1900, ayon sa talaan."
    assert extract_prose(PAGE, frozenset({"talaksan", "kategorya"})) == prose


def test_bot_pages_redirects_and_short_pages_are_dropped_and_counted(tmp_path):
    articles = [text for _, text in read_sample_rows()[:40]]
    template = (
        "Ang {0} ay isang bayan sa lalawigan ng {0} Norte. May {1} katao ito ayon sa senso, at may lawak na {1} km."
    )
    bot_pages = [template.format(f"Bayan{chr(97 + n % 26) * n}", 7 * n) for n in range(1, 51)]
    extra = "<page><title>R</title><ns>0</ns><redirect title='0'/></page><page><title>U</title><ns>2</ns></page>"
    path = write_dump(tmp_path / "tl.xml.bz2", [*articles, *bot_pages, "Maikli."], extra)
    kept, dropped = read_dump(path, min_page_bytes=50)
    assert kept == articles + bot_pages[:3]
    assert dropped == {"templated_page": 47, "short_page": 1, "redirect": 1, "other_namespace": 1}
    assert 30 < read_dump(path, sample=0.5)[1]["not_sampled"] < 60


def test_a_truncated_dump_is_refused(tmp_path):
    (tmp_path / "a.xml.bz2").write_bytes(bz2.compress(b"<mediawiki><page><title>"))
    with pytest.raises(UserError, match="not a complete MediaWiki dump"):
        read_dump(tmp_path / "a.xml.bz2")


@pytest.mark.parametrize("name", ["bgwiki-latest-pages-articles-shortened.xml.bz2", "enwiki-table-markup.xml.bz2"])
def test_real_dumps_leave_no_markup(real_data, name):
    text = "\n".join(read_dump(real_data / "mediawiki" / name)[0])
    assert len(text) > 1000 and html.unescape(text) == text
    assert not re.search(r"\[\[|\{\{|\{\||<ref|'''|thumb\||REDIRECT|Category:|Категория:|colspan", text)
