"""The console's main paths, in Chromium."""

import re
import zipfile
from base64 import b64encode
from urllib.parse import quote

import pytest
from playwright.async_api import expect

from engross.schemas.digests import digest_of
from support.browser import PHONE, chromium, is_wider_than_its_window, sign_in, tab, tab_to
from support.front import HOME, agreement_files, serving
from support.site import sample
from support.word import paragraph, png, run, word_file

pytestmark = pytest.mark.sqlite_only

MARKUP = """"'></textarea></title><marquee>{{7*7}}</marquee><script>x()</script>&amp;"""


@pytest.fixture(scope="module")
async def browser():
    async with chromium() as started:
        yield started


@pytest.fixture
async def page(browser, front, working):
    async with tab(browser, front.url) as opened:
        yield opened


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


async def press(page, target):
    await tab_to(page, target)
    await page.keyboard.press("Enter")


@pytest.mark.slow
async def test_by_keyboard_alone_a_mistake_is_found_kept_corrected_approved_and_published(page, front, site):
    await site.engross.schools.set(require_approval=True)
    await sign_in(page, (await front.key("author", holder="Meera")).key)
    await press(page, link(page, "agreement"))
    await press(page, button(page, "Edit"))
    await expect(page.get_by_alt_text("Page 1")).to_be_visible()
    wording = page.get_by_label("Wording")
    await tab_to(page, wording)
    for key in ("Control+Home", "Enter", "Enter", "ArrowUp"):
        await page.keyboard.press(key)
    await page.keyboard.insert_text("{{ studnet }}")

    await press(page, button(page, "Save as a version"))
    await expect(page.get_by_role("alert")).to_contain_text("Your draft is kept")
    await page.reload()
    await expect(wording).to_have_value(re.compile(r"^\n\{\{ studnet \}\}\n# Summer"))
    await expect(page.locator(".mirror .error")).to_have_text("{{ studnet }}")
    await press(page, button(page, "body.md, line 2").first)
    await page.keyboard.press("Shift+End")
    await page.keyboard.insert_text("Welcome, {{ student }}.")
    await expect(page.locator(".findings .error")).to_have_count(0)
    await expect(page.get_by_alt_text("Page 1")).to_be_visible()
    await tab_to(page, page.get_by_label("What changed"))
    await page.keyboard.insert_text("A welcome")
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Saved as a new version")).to_be_visible()
    assert await site.engross.acting("northfield", "Meera").drafts.list() == []

    await press(page, button(page, "Sign out"))
    await page.wait_for_url("**/login")
    await sign_in(page, (await front.key("approver", holder="Ravi")).key)
    for name in ("agreement", "A welcome", "See what changed"):
        await press(page, link(page, name))
        await page.wait_for_load_state()
    await expect(page.locator("ins")).to_contain_text(["Welcome"])
    await press(page, link(page, "Go to the new version"))
    await press(page, button(page, "Approve"))
    await press(page, button(page, "Publish"))
    await expect(page.get_by_role("status")).to_contain_text("Published")
    version = await site.engross.templates.resolve("agreement")
    assert (version.author, version.approved_by, version.note) == ("Meera", "Ravi", "A welcome")


async def test_on_a_phone_every_page_fits_and_markup_in_any_name_stays_text(page, front, site):
    operator = await front.api(holder=MARKUP)
    site.engross.connection.ui_url = f"{front.url}/temporal"
    old = await site.engross.templates.resolve("agreement")
    new = (await operator.upload(agreement_files("## Terms", f"{{# {MARKUP} #}}\n## Rules"), MARKUP)).json()
    job = await operator.finished(MARKUP, sample(student=MARKUP))
    await operator.post(f"/v1/contracts/{job['job_id']}/void", json={"reason": MARKUP})
    draft = await site.engross.acting("northfield", MARKUP).drafts.open(
        MARKUP, await site.engross.templates.files(new["reference"]), [MARKUP]
    )
    await page.set_viewport_size(PHONE)
    await sign_in(page, operator.key.key)

    for path in (
        *(f"templates{rest}" for rest in ("", "/agreement")),
        f"templates/agreement/diff?old={old.version}&new={new['version']}",
        *(f"drafts/{rest}" for rest in ("new", draft.draft_id)),
        *("batches", "verify", "figures", f"contracts?search={quote(MARKUP)}", f"contracts/{job['job_id']}"),
    ):
        assert (await page.goto(f"{HOME}/{path}")).ok
        assert not await is_wider_than_its_window(page), path
        assert await page.locator("marquee, body script").count() == 0, path
        if path not in ("drafts/new", "batches", "verify", "figures"):
            assert MARKUP in await page.locator("main").inner_text(), path
    await expect(page.get_by_alt_text("Page 1")).to_be_visible()
    workflow = quote(f"contract/northfield/{MARKUP}", safe="")
    assert (await link(page, "Open in Temporal").get_attribute("href")).endswith(f"/workflows/{workflow}")
    assert (await page.goto("/docs")).ok
    await page.get_by_text("Issue a contract").click()
    assert not await is_wider_than_its_window(page)


async def test_a_word_file_becomes_a_template_whose_blank_tile_fills_by_itself(page, front, site):
    await sign_in(page, (await front.key()).key)
    await link(page, "New template").click()
    await page.get_by_label("Word file").set_input_files(upload("Bus.docx", b"not a Word file"))
    await button(page, "Convert and edit").click()
    await expect(page.get_by_role("alert")).to_contain_text("Word")

    document = word_file(paragraph(run("Bus rules"), style="Heading1"), paragraph(run("For {{ pupil }}.")))
    await page.get_by_label("Word file").set_input_files(upload("Bus rules.docx", document))
    await button(page, "Convert and edit").click()
    await expect(page.get_by_alt_text("Page 1")).to_be_visible()
    await page.get_by_text("Pictures", exact=True).click()
    await page.get_by_label("Picture", exact=True).set_input_files(upload("our logo.png", png()))
    await button(page, "Add the picture").click()
    usage, wording = await page.get_by_text("![What it shows]").inner_text(), page.get_by_label("Wording")
    await wording.fill(f"{usage}\n\n{await wording.input_value()}")
    await button(page, "Save as a version").click()
    await expect(page.get_by_text("Saved as a new version")).to_be_visible()
    assert (await site.engross.templates.files("bus-rules"))["images/our-logo.png"] == png()

    await link(page, "Templates").click()
    tile = page.get_by_role("listitem").filter(has=link(page, "bus-rules"))
    await expect(tile).to_contain_text((await site.engross.templates.previews.status("bus-rules")).reason)
    await button(tile, "Draw the preview").click()
    await page.wait_for_url("**/bus-rules?*")
    async with site.worker(["previews"]):
        await expect(page.get_by_alt_text("Sample page 1")).to_be_visible()


async def test_a_sheet_is_checked_issued_and_downloaded_and_a_dropped_pdf_is_verified(page, front, site):
    rows = [("R1", "Ada", "10"), ("R2", "Bo", "ten"), ("R3", "中", "10"), ("R4", "Di", "10")]
    sheet = "Reference,Student,Guardian,Code,Title,Fee\n" + "".join(
        f"{key},{student},Wen,M1,Geometry,{fee}\n" for key, student, fee in rows
    )
    await sign_in(page, (await front.key()).key)
    await link(page, "Batches").click()
    await page.get_by_label("Spreadsheet").set_input_files(upload("<marquee>.csv", sheet.encode()))
    await page.get_by_label("Key column").fill("Reference")
    await button(page, "Check the sheet").click()
    await expect(page.get_by_role("alert")).to_contain_text("agreed_on")
    await page.get_by_label("Values for every row").fill("Agreed on = 2027-03-01")
    await button(page, "Check the sheet").click()
    await expect(page.get_by_role("heading", level=1)).to_contain_text("<marquee>.csv")
    await expect(page.get_by_text(re.compile("Row 3, column .*Fee"))).to_be_visible()
    await expect(page.get_by_text("U+4E2D")).to_be_visible()
    assert await site.contracts.list() == []

    await button(page, "Issue 2 contracts").click()
    async with page.expect_download() as download:
        await link(page, "Download all PDFs").click()
    with zipfile.ZipFile(await (await download.value).path()) as archive:
        pdfs = [archive.read(name) for name in archive.namelist() if name.endswith(".pdf")]
    assert len(pdfs) == 2
    assert set(map(digest_of, pdfs)) == set(map(digest_of, site.signed_pdfs()))
    async with serving(site) as second:
        assert "Partly signed" in (await (await second.console()).get(page.url.removeprefix(front.url))).text

    failing = await site.contracts.submit("agreement", sample(student="中"))
    await site.contracts.wait(failing.job_id)
    await page.goto(f"{HOME}/contracts/{failing.job_id}")
    await expect(page.get_by_text("U+4E2D").first).to_be_visible()
    await button(page, "Replay").click()
    await expect(page.get_by_role("row", name="render 2 MissingGlyph")).to_be_visible()
    await link(page, "Figures").click()
    await expect(page.get_by_text("1 of 3 · MissingGlyph 1")).to_be_visible()

    await link(page, "Verify").click()
    await page.wait_for_url("**/verify")
    tampered = pdfs[0][:200] + bytes([pdfs[0][200] ^ 1]) + pdfs[0][201:]
    for content, verdict in ((pdfs[0], "Genuine and unchanged"), (tampered, "This file does not verify")):
        dropped = await page.evaluate_handle(
            """text => { const moved = new DataTransfer();
                moved.items.add(new File([Uint8Array.from(atob(text), c => c.charCodeAt(0))], "a.pdf"));
                return moved }""",
            b64encode(content).decode(),
        )
        await page.dispatch_event("main", "drop", {"dataTransfer": dropped})
        await expect(page.get_by_role("heading", name=verdict)).to_be_visible()


async def test_two_tabs_and_a_lost_connection_cost_no_typing(page, front, site):
    await sign_in(page, (await front.key("author", holder="Meera")).key)
    await link(page, "agreement").click()
    await button(page, "Edit").click()
    await page.wait_for_url("**/drafts/*")
    other = await page.context.new_page()
    await other.goto(page.url)

    await page.context.set_offline(True)
    await page.get_by_label("Wording").fill("From the first tab")
    await expect(page.get_by_role("status")).to_contain_text("Not saved yet")
    await page.context.set_offline(False)
    await expect(page.get_by_role("status")).to_have_text("Draft saved.")
    await other.get_by_label("Wording").fill("From the second tab")
    await expect(other.get_by_role("status")).to_contain_text("Both are kept")

    drafts = site.engross.acting("northfield", "Meera").drafts
    bodies = [(await drafts.read(each.url.rpartition("/")[2]))[1]["body.md"] for each in (page, other)]
    assert bodies == [b"From the first tab", b"From the second tab"]
