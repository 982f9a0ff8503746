"""From the mail's link to the finished PDF on a phone, and the school's side in the console."""

import json
import re
from datetime import timedelta

import pytest
from playwright.async_api import expect

from engross.documents.content import builtin_folder
from engross.documents.reading import form_of
from engross.parties.catalogs import catalog_for
from engross.schemas.digests import digest_of
from engross.storage.tables import CompletionRow
from support.browser import PHONE, barriers, chromium, fetch_axe, is_wider_than_its_window, sign_in, tab
from support.front import HOME, serving
from support.parties import MOTHER, reaching, text_of, trip
from support.records import backdate
from support.templates import page_texts, write_template
from support.troubles import RARE
from support.word import png

pytestmark = pytest.mark.sqlite_only

MARKUP = """"'></title><marquee>{{7*7}}{school}</marquee><script>x()</script>&amp;"""
BODY = """# {title}

1. {clause}
2. {{% choice "photos" by="guardian" %}}{choice}{{% endchoice %}}

{{% signature "school" name=school.name %}}{{{{ school.name }}}}{{% endsignature %}}

{{% signature "guardian" name=name email=email %}}{{{{ name }}}}{{% endsignature %}}
"""
WORDING = {
    "hi-IN": (
        "यात्रा की सहमति",
        "विद्यालय छात्रा को 12 मार्च को यात्रा पर ले जाएगा।",
        "विद्यालय छात्रा की तस्वीरें ले सकता है।",
    ),
    "ar": (
        "موافقة على رحلة",
        "تأخذ المدرسة الطالبة في رحلة إلى الساحل (Route 4).",
        "يجوز للمدرسة تصوير الطالبة.",
    ),
}
NAMES = {"hi-IN": ("नीम विद्यालय", "मीरा वल्सन"), "ar": ("مدرسة النخيل", "ليلى حداد")}


@pytest.fixture(scope="module")
async def browser():
    async with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def axe(tmp_path_factory):
    return fetch_axe(tmp_path_factory.mktemp("axe"))


@pytest.fixture
async def page(browser, front):
    async with tab(browser, front.url, PHONE, has_touch=True, is_mobile=True) as opened:
        yield opened


@pytest.fixture
def check(axe, tmp_path):
    """Hold a page to axe and to its window's width. Its picture stays in the test's folder."""

    async def check(page, name):
        await page.screenshot(path=tmp_path / f"{name}.png", full_page=True)
        assert await barriers(page, axe) == {}
        assert not await is_wider_than_its_window(page)

    return check


class Guardian:
    """Finds things on the page by what they are called in one language."""

    def __init__(self, page, language="en"):
        self.page, self._words = page, catalog_for(language)

    def find(self, role, key):
        return self.page.get_by_role(role, name=self._words.text(f"page.{key}"), exact=True)

    async def is_told(self, key):
        await expect(
            self.page.get_by_text(self._words.text(f"page.{key}")).filter(visible=True)
        ).to_be_visible()

    async def agrees(self):
        await self.page.get_by_label(self._words.text("consent")).check()

    async def draws(self):
        """With a finger, which would scroll the page if the pad let it."""
        pad = self.find("img", "pad")
        await pad.scroll_into_view_if_needed()
        box, device = await pad.bounding_box(), await self.page.context.new_cdp_session(self.page)
        for stroke in ([(30, 110), (60, 30), (90, 110), (120, 40), (150, 100)], [(170, 90), (290, 70)]):
            for index, (x, y) in enumerate(stroke):
                touch = {"touchPoints": [{"x": box["x"] + x, "y": box["y"] + y}]}
                await device.send(
                    "Input.dispatchTouchEvent", touch | {"type": "touchMove" if index else "touchStart"}
                )
            await device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    async def downloads(self, key):
        async with self.page.expect_download() as started:
            await self.find("link", key).click()
        return (await (await started.value).path()).read_bytes()


def link_in(message):
    return re.search(r"http\S+", text_of(message))[0]


async def issue_in(language, site, folder, **options):
    """Invite one guardian to a contract in that language. Returns their name."""
    title, clause, choice = WORDING[language]
    write_template(folder, BODY.format(title=title, clause=clause, choice=choice), language=language)
    manifest = folder / "template.toml"
    manifest.write_text(manifest.read_text().replace("A letter", title))
    await site.publish(folder)
    school, name = NAMES[language]
    data = {"school": {"name": school, "email": "office@example.org"}, "name": name, "email": MOTHER}
    await site.issue("k1", data, "letter")
    await site.engross.parties.invite("k1", **options)
    return name


async def finishes(guardian, site, check):
    """The method, and the finished file as the page gives it."""
    await expect(guardian.find("heading", "completed.title")).to_be_visible()
    await check(guardian.page, "completed")
    pdf = await guardian.downloads("download_finished")
    assert digest_of(pdf) == (await site.contracts.status("k1")).final_digest
    assert [choice.ticked for choice in form_of(pdf).field("guardian").choices] == [True]
    return (await site.engross.parties.status("k1")).parties[0].method, pdf


async def test_the_enrolment_is_read_downloaded_and_signed_with_a_typed_name(page, site, mailbox, check):
    data = json.loads((builtin_folder("enrolment") / "samples" / "standard.json").read_bytes())
    del data["media_consent"]
    job = await site.issue("k1", data, "enrolment", invite=True)
    guardian, loaded = Guardian(page), []
    page.on("response", loaded.append)
    await page.goto(link_in(await mailbox.message(data["guardian"]["email"])))
    assert sum([len(await each.body()) for each in loaded]) < 300_000
    assert [each.url for each in loaded if (await each.request.all_headers()).get("referer")] == []
    await expect(page.get_by_role("cell", name="Robotics")).to_be_visible()
    await check(page, "open")
    assert digest_of(await guardian.downloads("download")) == job.signed_digest

    await guardian.find("link", "choose_below").click()
    await page.locator("form").get_by_label("photograph").check()
    await guardian.agrees()
    await guardian.find("textbox", "typed_name").fill("Meera Valsan")
    await page.keyboard.press("Enter")
    method, pdf = await finishes(guardian, site, check)
    assert (method, "Signed electronically by" in "".join(page_texts(pdf))) == ("typed", True)


@pytest.mark.parametrize(
    ("language", "direction", "digits"), [("hi-IN", "ltr", "०१२३४५६७८९"), ("ar", "rtl", "٠١٢٣٤٥٦٧٨٩")]
)
async def test_a_drawing_outlasts_a_wrong_code(
    page, site, mailbox, check, tmp_path, language, direction, digits
):
    await issue_in(language, site, tmp_path / "letter", require_code=True)
    guardian = Guardian(page, language)
    await page.goto(link_in(await mailbox.message(MOTHER)))
    await expect(page.locator(f"html[lang={language}][dir={direction}]")).to_be_visible()
    await page.locator("form").get_by_label(WORDING[language][2]).check()
    await guardian.agrees()
    await guardian.find("radio", "draw").check()
    await guardian.find("button", "code.ask").click()
    await guardian.is_told("notice.code_asked")
    await guardian.find("textbox", "code.enter").fill("0")
    await guardian.find("button", "sign").click()
    await guardian.is_told("notice.bad_drawing")
    await guardian.draws()
    await guardian.find("button", "sign").click()
    await guardian.is_told("notice.wrong_code")
    assert [len(stroke) for stroke in json.loads(await page.locator("[name=strokes]").input_value())] == [
        5,
        2,
    ]
    await check(page, "open")

    code = re.search(r"^\d+", text_of(await mailbox.message(MOTHER, 2)), re.MULTILINE)[0]
    await guardian.find("textbox", "code.enter").fill(code.translate(str.maketrans("0123456789", digits)))
    await guardian.find("button", "sign").click()
    assert (await finishes(guardian, site, check))[0] == "drawn"


async def test_without_a_script_a_name_is_typed_and_nothing_is_called_signed_before_it_is(
    browser, site, mailbox, tmp_path
):
    async with serving(site) as front, tab(browser, front.url, PHONE, java_script_enabled=False) as page:
        site.engross.parties.note_served_at(front.url)
        async with site.worker():
            name = await issue_in("ar", site, tmp_path / "letter")
            await page.goto(link_in(await mailbox.message(MOTHER)))
        guardian = Guardian(page, "ar")
        await expect(guardian.find("radio", "draw")).to_be_hidden()
        await guardian.agrees()
        await guardian.find("textbox", "typed_name").fill(RARE)
        await guardian.find("button", "sign").click()
        await expect(page.get_by_role("alert")).to_be_focused()
        await guardian.is_told("notice.bad_name")
        await guardian.find("textbox", "typed_name").fill(name)
        await guardian.find("button", "sign").click()
        await expect(guardian.find("heading", "received.title")).to_be_visible()
        async with site.worker():
            await reaching(site, "completed")
        await guardian.find("link", "check_again").click()
        await expect(guardian.find("heading", "completed.title")).to_be_visible()


async def test_a_link_that_cannot_sign_says_why_and_whom_to_ask(page, site, check):
    await site.issue(
        "k1", trip(school={"name": MARKUP, "email": "office@example.org"}, student=MARKUP), "trip"
    )
    guardian = Guardian(page)

    async def invite():
        invited = await site.engross.parties.invite("k1", show_link=True, mail=False, in_order=True)
        return [each.url for each in invited.invitations]

    async def says(situation, url=None):
        if url:
            await page.goto(url)
        await expect(guardian.find("heading", f"{situation}.title")).to_be_visible()
        await expect(page.get_by_role("contentinfo")).to_contain_text(f"{MARKUP} at office@example.org")
        await expect(page.locator("form, marquee")).to_have_count(0)

    mother, father = await invite()
    await says("waiting", father)
    await check(page, "waiting")
    await page.goto(mother)
    await page.get_by_text("I do not want to sign").click()
    await guardian.find("button", "decline").click()
    await guardian.is_told("notice.no_reason")
    await check(page, "declining")
    await guardian.find("textbox", "decline.reason").fill("Too far.")
    await guardian.find("button", "decline").click()
    await says("declined")
    await says("withdrawn", father)

    newer, _ = await invite()
    await says("replaced", mother)
    await page.goto(newer)
    await guardian.agrees()
    await guardian.find("textbox", "typed_name").fill("Meera Rao")
    backdate(site, timedelta(days=400), CompletionRow.expires_at)
    await guardian.find("button", "sign").click()
    await guardian.is_told("notice.unchanged")
    await says("expired")
    await check(page, "expired")
    await page.goto(newer[:-1])
    await expect(guardian.find("heading", "unknown.title")).to_be_visible()


@pytest.mark.slow
async def test_a_clerk_invites_corrects_withdraws_and_records_a_signature_on_paper(
    browser, front, site, mailbox, check
):
    await site.issue("k1", trip(father={"name": MARKUP, "email": ""}), "trip")
    async with tab(browser, front.url) as page:
        await sign_in(page, (await front.key("issuer")).key)
        await page.goto(f"{HOME}/contracts/k1")
        await page.get_by_role("link", name="Parties").click()
        await page.get_by_role("button", name="Invite to sign").click()
        await expect(page.get_by_role("alert")).to_contain_text("Give an e-mail address for father")
        await page.get_by_role("group", name="father").get_by_label("E-mail").fill("typo@example.org")
        await page.get_by_label("How the link reaches them").select_option("both")
        await check(page, "uninvited")
        await page.get_by_role("button", name="Invite to sign").click()
        shown = await page.get_by_label("Link for father").input_value()
        await expect(page.locator("#progress")).to_contain_text(f"{MARKUP} father · typo@example.org")
        await expect(page.locator("#progress li").last).to_contain_text("The mail server took")
        await check(page, "invited")

        async def form(summary, number):
            await page.get_by_text(summary).nth(number).click()
            return page.locator("details[open]")

        correction = await form("Correct the name or address", 1)
        await correction.get_by_label("E-mail").fill("right@example.org")
        await correction.get_by_role("button").click()
        await expect(page.get_by_role("status")).to_contain_text("The invitation is recorded")
        await mailbox.message("right@example.org")
        assert "This link was replaced" in (await front.nobody.get(shown)).text

        paper = await form("Record a signature on paper", 0)
        await paper.get_by_label("The School may photograph").check()
        await paper.get_by_label("Scan").set_input_files(
            {"name": "a.png", "mimeType": "image/png", "buffer": png()}
        )
        await paper.get_by_role("button", name="Record the signature").click()
        await expect(page.locator("#progress .badge.good")).to_have_text("Signed")
        assert form_of(await site.contracts.download("k1")).field("mother").choices[0].ticked

        await page.goto(f"{HOME}/contracts?completion=awaiting")
        await expect(page.get_by_role("row").last).to_contain_text("Awaiting signatures")
        await page.goto(f"{HOME}/contracts/k1/parties")
        await page.get_by_role("button", name="Withdraw the invitations").click()
        await expect(page.locator("#progress")).to_contain_text("Invitation withdrawn")
