"""Template filters."""

from stemmaweb.core.template_filters import split_paragraphs


def test_split_paragraphs_breaks_at_sentence_boundaries():
    sentences = [f"{number} witnesses (P. Oxy, at 3.5%) agree in so many readings." for number in range(9)]
    assert split_paragraphs(" ".join(sentences)) == [
        sentences[0],
        " ".join(sentences[1:5]),
        " ".join(sentences[5:]),
    ]
    assert split_paragraphs(" ".join(sentences[:5])) == [" ".join(sentences[:5])]
