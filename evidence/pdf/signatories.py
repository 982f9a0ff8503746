"""What `verify` says of each party's signature, claiming no more than the file shows."""

from engross.documents.signing.certificates import in_utc
from engross.documents.text.bidi import CONTROLS
from engross.schemas.evidence import Attestation, Signatory


def describe(party: Signatory) -> str:
    field = f'field "{party.field}" ({party.box or "invisible"})'
    if party.attestation and party.witnessed:
        told = [_witnessed(field, party.attestation)]
        if not party.trusted:
            told.append("No trusted certificate confirms that key.")
    elif party.trusted:
        told = [f"{party.name}, who is trusted, signed the {field}."]
    else:
        told = [f"The {field} is signed as {party.name}, which no trusted certificate confirms."]
    if party.attestation and not party.witnessed:
        told.append("That signature claims to speak for a party, but its key is not known as the school's.")
    for choice in party.choices:
        state = "Ticked" if choice.ticked else "Not ticked"
        told.append(f'{state}: {choice.name}, "{CONTROLS.sub("", choice.wording)}"')
    return " ".join(told)


def _witnessed(field: str, said: Attestation) -> str:
    who, when = said.name or "the party", in_utc(said.answered_at)
    if said.method == "paper":
        return (
            f"In the {field} the school recorded on {when} that {who} signed on paper. "
            "That is the school's word, under the school's key, and not the party's own certificate."
        )
    return (
        f"The {field} holds the {said.method} signature of {who}, given on {when}. "
        "It is an electronic signature witnessed by the school's key, not the party's own certificate."
    )
