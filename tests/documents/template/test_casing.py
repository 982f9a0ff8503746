import pytest

from support.templates import printed


@pytest.mark.parametrize(
    ("language", "change", "text", "result"),
    [
        ("tr", "upper", "iğdır izmir", "İĞDIR İZMİR"),
        ("tr", "lower", "IŞIK İLK", "ışık ilk"),
        ("az", "title", "ilham ƏLİYEV QIZI", "İlham Əliyev Qızı"),
        ("tr-CY", "capitalize", "iki BİN ALTI", "İki bin altı"),
        ("en", "upper", "izmir straße", "IZMIR STRASSE"),
        ("el", "upper", "άδικος, Μαΐου, ᾠδή", "ΑΔΙΚΟΣ, ΜΑΪΟΥ, ΩΙΔΗ"),
        ("el", "upper", "Μάιος ή είναι, José", "ΜΑΪΟΣ Ή ΕΙΝΑΙ, JOSÉ"),
        ("el", "lower", "ΟΔΟΣ ΣΟΦΙΑΣ", "οδος σοφιας"),
        ("el", "title", "ΩΣ άλλος", "Ως Άλλος"),
        ("nl", "title", "ijsbrand van IJSSEL-bijl", "IJsbrand Van IJssel-Bijl"),
        ("nl-BE", "capitalize", "ijzer", "IJzer"),
        ("en", "title", "ijsbrand o'neil (ǆ)", "Ijsbrand O'neil (ǅ)"),
        ("lt", "lower", "Ì Į", "i\u0307\u0300 į"),
        ("lt", "upper", "i\u0307\u0300 ė", "Ì Ė"),
        ("lt", "title", "i\u0307\u0300r ĖJO", "Ìr Ėjo"),
        ("hy", "upper", "Երևան", "ԵՐԵՎԱՆ"),
        ("tr", "capitalize", "", ""),
    ],
)
def test_case_follows_the_language(language, change, text, result):
    for use in (f"x | {change}", f"x.{change}()", f"[x] | map('{change}') | first"):
        assert printed(use, {"x": text}, language=language) == result
