"""Reading a fuzzer's input as changes to a genuine file, which is larger and differs from run to run."""


def spliced(genuine, changes):
    """Each change is a place (3 bytes), how much to cut there (1), how much to put in (1), and that."""
    content = bytearray(genuine)
    while len(changes) >= 5:
        place, cut, put = int.from_bytes(changes[:3]) % (len(content) + 1), changes[3], changes[4]
        content[place : place + cut], changes = changes[5 : 5 + put], changes[5 + put :]
    return bytes(content)


def overwriting(place, text=b"0"):
    return place.to_bytes(3) + bytes([len(text)] * 2) + text
