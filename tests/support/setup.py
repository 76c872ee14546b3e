"""Set-up as a person does it, in a Playwright page:

    app = unconfigured(stopped_app).start()
    set_up(page, app)        # ends signed in on the dashboard, with the App installed on the test's repositories

The browser uses `localhost`, as on a laptop, so the public URL and the fake GitHub are both other sites.
"""

import re

APP_VARIABLES = ("KEENEYE_APP_ID", "KEENEYE_PRIVATE_KEY", "KEENEYE_WEBHOOK_SECRET")


def unconfigured(stopped_app):
    """The addresses of the two fakes stay, so that nothing can be sent anywhere else."""
    for name in (*APP_VARIABLES, "ANTHROPIC_API_KEY"):
        del stopped_app.env[name]
    return stopped_app


def setup_link(app):
    """The path and query of the newest link in the log."""
    return app.until(lambda: re.findall(r"/setup\?token=\w+", app.log), "the link to set-up")[-1]


def browser_url(app):
    """Where the session that set-up gives is valid."""
    return f"http://localhost:{app.port}"


def set_up(page, app):
    page.goto(browser_url(app) + setup_link(app))
    page.get_by_label("Public URL").fill(app.url)
    page.get_by_label("Account or organisation").fill("acme")
    page.get_by_label("Anthropic API key").fill(app.model.api_key)
    for button in ("Check and continue", "Continue to GitHub", "Create GitHub App"):
        page.get_by_role("button", name=button).click()
    page.get_by_role("link", name="Install on GitHub").click()
    page.get_by_role("button", name="Install").click()
    page.wait_for_url(f"{browser_url(app)}/")
