"""What the built-in templates make is PDF/A-2a and PDF/UA-1, before and after signing."""

from engross.documents import render
from engross.documents.content import builtin_names
from support import keys
from support.signing import signer_for
from support.templates import builtin
from support.verapdf import violations


def test_every_built_in_sample_passes_verapdf():
    signer, pdfs = signer_for(keys.issue()), {}
    for template in map(builtin, builtin_names()):
        pdfs |= {f"{template.name}/{name}": render(template, data) for name, data in template.samples.items()}
        pdfs[f"{template.name}, signed"] = signer.sign(pdfs[f"{template.name}/standard"])
    assert violations(pdfs) == {}
