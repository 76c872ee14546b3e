import tracemalloc

from bot.changes.change import read_versions
from tests.support.repos import make_change


def test_large_changed_files_are_not_all_held_at_once(tmp_path):
    texts = {f"{number}.py": f"{number:02}" * 500_000 for number in range(40)}
    change = make_change(tmp_path, {}, texts)
    tracemalloc.start()
    try:
        sizes = {file.path: len(head) for file, head, _ in read_versions(change, change.files)}
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert sizes == dict.fromkeys(texts, 1_000_000)
    assert peak < 25_000_000
