"""Faults in the real stores."""

from engross.schemas.errors import Unavailable


def lose_reply_to_first_signed_upload(site, monkeypatch):
    """The blob store keeps the PDF, and its caller sees a failure. Returns a list that receives the PDF."""
    bucket, lost = type(site.stores.blobs.bucket), []
    real = bucket.put_all

    def put(self, contents):
        real(self, contents)
        if (signed := [each for each in contents.values() if b"/ByteRange" in each]) and not lost:
            lost.extend(signed)
            raise Unavailable("The reply was lost.")

    monkeypatch.setattr(bucket, "put_all", put)
    return lost
