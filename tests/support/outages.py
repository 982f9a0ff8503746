"""Faults in the real stores."""

from engross.schemas.errors import Unavailable


def lose_reply_to_first_signed_upload(site, monkeypatch):
    """The blob store keeps the PDF, and its caller sees a failure. Returns a list that receives the PDF."""
    bucket, lost = type(site.stores.blobs.bucket), []
    real = bucket.put

    def put(self, name, content):
        real(self, name, content)
        if b"/ByteRange" in content and not lost:
            lost.append(content)
            raise Unavailable("The reply was lost.")

    monkeypatch.setattr(bucket, "put", put)
    return lost
