import base64

import pytest
from PIL import Image, ImageCms

from engross.documents import tree
from engross.documents.assets import srgb_profile
from engross.documents.layout.strips import Picture
from engross.documents.typesetter import check_image
from engross.schemas.errors import InvalidTemplate
from support.typesetting import image_file, marks, pages_of, pdf_of, picture_of

RED, BLUE, CYAN, WHITE = (255, 0, 0), (0, 0, 255), (0, 255, 255), (255, 255, 255)


def printed(content):
    """The image on a page, 100 points wide from the corner."""
    return picture_of(pdf_of([tree.Image("logo", "Logo", 100)], files={"logo": content}, margin=0))


def size_of(content, width=None):
    (page,) = pages_of(
        [tree.Image("logo", "Logo", width)], files={"logo": content}, size=(300, 300), margin=50
    )
    ((_, picture),) = marks(page.body, Picture)
    return picture.width, picture.height


def near(colour):
    return pytest.approx(colour, abs=12)


def halves(mode, left, right, size=(60, 40)):
    image = Image.new(mode, size, right)
    image.paste(left, (0, 0, size[0] // 2, size[1]))
    return image


def svg(inside, attributes='viewBox="0 0 60 40"'):
    namespaces = 'xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
    return f"<svg {namespaces} {attributes}>{inside}</svg>".encode()


def test_a_photo_is_turned_as_its_exif_says_and_loses_its_metadata():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Camera maker"})
    photo = image_file(halves("RGB", RED, BLUE), "JPEG", exif=exif)
    page = printed(photo)
    assert size_of(photo, 100) == (100, 150)
    assert (page.pixel(50, 20), page.pixel(50, 130)) == (near(RED), near(BLUE))
    assert b"Camera maker" not in pdf_of([tree.Image("logo", "Logo")], files={"logo": photo})


def test_a_cmyk_jpeg_is_not_inverted():
    page = printed(image_file(halves("CMYK", (255, 0, 0, 0), (0, 0, 0, 0), (32, 32)), "JPEG"))
    assert (page.pixel(20, 50), page.pixel(80, 50)) == (near(CYAN), near(WHITE))


def palette_with_a_clear_colour():
    image = halves("P", 0, 1)
    image.putpalette([*RED, 0, 0, 0])
    return image_file(image, transparency=1)


@pytest.mark.parametrize(
    ("content", "left"),
    [
        (image_file(halves("RGBA", (*RED, 255), (0, 0, 0, 0))), RED),
        (image_file(halves("RGBA", (*RED, 255), (0, 0, 0, 0)), icc_profile=srgb_profile()), RED),
        (image_file(halves("LA", (0, 128), (0, 0))), (127, 127, 127)),
        (palette_with_a_clear_colour(), RED),
        (image_file(halves("I;16", 0x8080, 0xFFFF)), (128, 128, 128)),
        (image_file(halves("1", 0, 1)), (0, 0, 0)),
        (image_file(halves("L", 60, 255), "JPEG", progressive=True), (60, 60, 60)),
        (image_file(halves("RGB", RED, WHITE), "JPEG", icc_profile=b"not a profile"), RED),
        (svg('<style>rect{fill:red}</style><rect id="a" width="30" height="40"/><use href="#a"/>'), RED),
        (b"\xef\xbb\xbf" + svg('<rect width="30" height="40" fill="red"/>'), RED),
    ],
    ids=[
        "alpha",
        "profile",
        "grey alpha",
        "palette",
        "16 bits",
        "1 bit",
        "grey",
        "bad profile",
        "svg",
        "bom",
    ],
)
def test_a_logo_prints_in_its_own_colours_over_the_white_page(content, left):
    page = printed(content)
    assert (page.pixel(25, 30), page.pixel(75, 30)) == (near(left), near(WHITE))


def test_an_embedded_colour_profile_is_honoured():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    assert printed(image_file(halves("RGB", RED, WHITE), icc_profile=swapped)).pixel(25, 30) == near(BLUE)


def test_an_image_keeps_its_proportions_and_shrinks_to_fit():
    assert size_of(image_file(Image.new("RGB", (80, 40)))) == (60, 30)
    assert size_of(image_file(Image.new("RGB", (4000, 40))))[0] == 200
    assert size_of(image_file(Image.new("RGB", (100, 1000)))) == (18, 180)
    assert size_of(svg('<rect width="9" height="9"/>', 'width="1in" height="2in"')) == (72, 144)


def test_text_in_an_svg_is_drawn_in_a_built_in_font():
    page = printed(
        svg('<text y="38" font-size="50" font-family="Nowhere Sans, monospace" fill="red">■</text>')
    )
    assert any(page.pixel(x, 35) == RED for x in range(100))


def test_an_svg_may_hold_its_own_image():
    inner = base64.b64encode(image_file(Image.new("RGB", (6, 4), RED))).decode()
    page = printed(svg(f'<image width="60" height="40" xlink:href="data:image/png;base64,{inner}"/>'))
    assert page.pixel(50, 30) == near(RED)


@pytest.mark.parametrize(
    "element", ['<image href="{}"/>', '<image xlink:href="{}"/>', '<filter><feImage href="{}"/></filter>']
)
def test_an_svg_cannot_reach_a_file(element, tmp_path):
    other = tmp_path / "other.png"
    other.write_bytes(image_file(Image.new("RGB", (6, 4), RED)))
    for address in (other, other.as_uri(), "other.png"):
        with pytest.raises(InvalidTemplate, match="refers to another file"):
            check_image("logo.svg", svg(element.format(address)))


def test_an_svg_cannot_read_a_file_through_an_entity(tmp_path):
    (tmp_path / "other.txt").write_text("words")
    doctype = f'<!DOCTYPE svg [<!ENTITY other SYSTEM "{tmp_path}/other.txt">]>'.encode()
    with pytest.raises(InvalidTemplate, match="well-formed"):
        check_image("logo.svg", doctype + svg('<text y="20">&other;</text>'))


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (image_file(Image.effect_noise((64, 64), 50))[:900], "damaged"),
        (image_file(Image.effect_noise((64, 64), 50), "JPEG")[:900], "damaged"),
        (image_file(Image.new("RGB", (4, 4)), "GIF"), "not a PNG, JPEG"),
        (b"", "not a PNG, JPEG"),
        (b"<html><body/></html>", "not an SVG"),
        (image_file(Image.new("1", (8000, 7000))), "50,000,000 pixels"),
        (svg(""), "nothing in it"),
        (svg("<foreignObject/>"), "HTML"),
        (svg("<flowRoot><flowPara>School</flowPara></flowRoot>"), "flowed text"),
        (svg('<text y="20">中</text>'), r"U\+4E2D"),
    ],
    ids=[
        "cut png",
        "cut jpeg",
        "gif",
        "empty",
        "html",
        "huge",
        "blank svg",
        "foreign svg",
        "flowed text",
        "svg text",
    ],
)
def test_an_unusable_image_is_refused_with_the_reason(content, reason):
    with pytest.raises(InvalidTemplate, match=f"images/logo: .*{reason}"):
        check_image("images/logo", content)
