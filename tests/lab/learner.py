"""What a learner does on the page, in either language."""

from arboleda.lab.site import texts

PATIENCE = 60_000
"""Milliseconds to wait for Pyodide on a busy machine."""


class Learner:
    def __init__(self, page, language="en"):
        self.page, self.words = page, texts()[language]
        page.set_default_timeout(PATIENCE)

    def visit(self, lab):
        """Come to a lab from another page, so that it starts from its defaults."""
        if self.page.evaluate("location.hash").partition("?")[0] == f"#{lab}":
            self.page.evaluate("location.hash = 'quiz'")
        self.page.locator(f"nav [href='#{lab}']").click()
        self.page.wait_for_selector(f"h1:text-is('{self.words[lab]['title']}')")
        self.wait()

    def go_to(self, fragment):
        """As if typed after the # in the address bar."""
        self.wait()
        script = "hash => new Promise(done => { onhashchange = () => done(); location.hash = hash })"
        self.page.evaluate(script, fragment)
        self.wait()

    def wait(self):
        self.page.wait_for_selector("main:not(:has([aria-busy=true]))")

    def slide(self, name, value):
        self.page.locator(f"input[name={name}]").fill(str(value))

    def choose(self, name, value):
        self.page.locator(f"input[name={name}][value='{value}']").check()

    def button(self, word):
        return self.page.get_by_role("button", name=self.words["page"][word], exact=True)

    def press(self, word):
        self.button(word).click()

    def run_cell(self, ending, code=None):
        """The output, once the cell's status is `ending`."""
        editor = self.page.locator(".cell textarea")
        if code is not None:
            editor.fill(code)
        editor.press("Control+Enter")
        self.page.wait_for_selector(f".cell .actions [role=status]:text-is('{self.words['page'][ending]}')")
        return self.page.locator(".cell .output").first.text_content()

    def all_read(self, selector):
        """Texts as shown once the figures are up to date, but with one way to write minus and percent."""
        self.wait()
        shown = self.page.locator(selector).all_text_contents()
        return [text.replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}%", "%") for text in shown]

    def read(self, *readouts):
        return [text for name in readouts for text in self.all_read(f"[data-readout={name}]")]
