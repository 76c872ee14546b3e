"""The admin's page for the keys and the public URL. Every process follows the stored file, so none needs a restart."""

import logging
from contextlib import suppress

from starlette.exceptions import HTTPException
from starlette.responses import Response

from bot.domain.errors import InputError
from bot.domain.tasks import MaintenanceTask
from bot.github import registration
from bot.github.app import App
from bot.github.errors import GitHubError
from bot.settings import EDITABLE
from bot.store import deliveries, queue
from bot.store.database import now
from bot.web.dashboard.request import PageRequest, redirect
from bot.web.setup.checks import check_settings, check_webhook_url
from bot.web.setup.folder import SetupFolder
from bot.web.setup.form import SettingsForm, variables_in_force

log = logging.getLogger(__name__)


async def answer(request: PageRequest) -> Response:
    """Shows the page, or checks and saves what was changed. A form without changes has everything checked."""
    if request.settings.missing_app_settings:
        return request.page("settings", form=None)
    typed = {name: request.form_values(name)[0] for name in request.form}
    try:
        form = SettingsForm(request.settings, variables_in_force(), existing=True, typed=typed)
    except InputError as error:  # the file that a variable names has gone since the start
        raise HTTPException(503, str(error)) from None
    if request.http.method != "POST":
        return await _show(request, form)
    form.read()
    if not form.values and not form.errors:
        await check_settings(form, EDITABLE)
        await check_webhook_url(form)
        return await _show(request, form, checked=True)
    if not form.errors:
        await check_settings(form, form.values)
    if not form.is_accepted:
        return await _show(request, form)
    if problem := await _save(request, form):
        return await _show(request, form, problem=problem)
    return redirect(f"/settings?saved={'+'.join(form.values)}")


async def _save(request: PageRequest, form: SettingsForm) -> str | None:
    """Stores the changes, and returns what went wrong, if anything. GitHub is told first: it is likelier to refuse."""
    folder, told = SetupFolder(request.settings), ""
    try:
        async with folder.lock():
            folder.stored()  # a damaged file stops this before GitHub is told
            if form.webhook_changes and "tell_github" in form.typed:
                await registration.change_webhook(App(form.settings), **form.webhook_changes)
                told = " GitHub has the new webhook settings already, so save them here soon."
            folder.amend(form.to_store)
    except GitHubError as error:
        return f"{error} Try again, or change the webhook on GitHub yourself and untick the box below."
    except InputError as error:
        return str(error)
    except OSError as error:
        return f"{request.settings.data_dir} cannot be written: {error.strerror}.{told}"
    log.info("The admin changed %s.", ", ".join(EDITABLE[name] for name in form.values))
    async with request.db.write() as tx:
        if form.webhook_changes:  # what failed before says nothing about the new ones
            await deliveries.record_status(tx, deliveries.DeliveryStatus(now()))
        await queue.run_now(tx, MaintenanceTask(kind="probe"))  # reviews may be halted for the old key
    request.wake()
    return None


async def _show(request: PageRequest, form: SettingsForm, checked: bool = False, problem: str = "") -> Response:
    saved = {name: EDITABLE[name] for name in request.query("saved").split() if name in EDITABLE}
    fingerprint, differing = "", {}
    with suppress(InputError):  # this page is where a broken key is replaced
        fingerprint = App(request.settings).fingerprint
    if fingerprint and not saved:  # workers take a second to follow a change
        async with request.db.read() as tx:
            differing = dict(
                await queue.count_key_mismatches(tx, queue.key_fingerprints(request.settings, fingerprint))
            )
    response = request.page(
        "settings",
        form=form,
        warning_ids=[] if checked else form.warning_ids,
        saved=saved,
        checked=checked,
        problem=problem,
        fingerprint=fingerprint,
        differing={EDITABLE.get(name, name): number for name, number in differing.items()},
    )
    response.status_code = 422 if form.errors or problem else 200
    return response
