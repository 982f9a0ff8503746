"""The system's Chromium, for pages that a test serves on loopback."""

import subprocess
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

from support.programs import installed

DESKTOP = {"width": 1360, "height": 860}
PHONE = {"width": 360, "height": 740}
PATIENCE_MS = 90_000
AXE = "axe-core@4.14.2"

expect.set_options(timeout=PATIENCE_MS)


@asynccontextmanager
async def chromium():
    program = installed("chromium", "chromium")
    async with async_playwright() as playwright:
        options = [
            "--disable-gpu",
            "--disable-quic",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ]
        async with await playwright.chromium.launch(executable_path=program, args=options) as browser:
            yield browser


@asynccontextmanager
async def tab(browser, url, viewport=DESKTOP, **options):
    """A page that fails its test on a script error, a breach of its policy or a request elsewhere."""
    faults = []

    def watch(page):
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())

    async with await browser.new_context(base_url=url, viewport=viewport, **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.on("page", watch)
        context.on("request", lambda each: each.url.startswith((url, "data:")) or faults.append(each.url))
        yield await context.new_page()
    assert faults == []


async def sign_in(page, key):
    await page.goto("/login")
    await page.get_by_label("Access key").fill(key)
    await page.keyboard.press("Enter")
    await page.wait_for_url("**/templates")


async def tab_to(page, target):
    """Reach an element as someone without a mouse does."""
    await expect(target).to_be_visible()
    for _ in range(60):
        if await target.evaluate("element => element === document.activeElement"):
            return
        await page.keyboard.press("Tab")
    raise AssertionError(f"Tab never reaches {target}")


def fetch_axe(folder):
    """The source of axe-core, which checks a page's accessibility."""
    options = ["--prefix", folder, "--no-package-lock", "--ignore-scripts", "--no-audit", "--prefer-offline"]
    subprocess.run([installed("npm", "npm"), "install", *options, AXE], check=True, capture_output=True)
    return (folder / "node_modules" / "axe-core" / "axe.min.js").read_text()


async def barriers(page, axe):
    """Each rule of axe that the page breaks, with the places. WCAG 2.2's size of targets is included."""
    await page.evaluate(axe)
    found = await page.evaluate("axe.run({preload: false, rules: {'target-size': {enabled: true}}})")
    return {each["id"]: [node["html"] for node in each["nodes"]] for each in found["violations"]}


async def is_wider_than_its_window(page):
    return await page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
