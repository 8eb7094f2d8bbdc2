import zlib

from builder_app.store.sqlite.reserve import MOST_BYTES, Reserve


def test_it_grows_to_four_times_the_database_in_bytes_that_do_not_compress(tmp_path):
    database, file = tmp_path / "wayline.db", tmp_path / "wayline.reserve"
    for size, held in [(1_000, 4_000), (700_001, 2_800_004), (900_000, 2_800_004)]:
        database.write_bytes(bytes(size))
        Reserve(database).top_up()
        assert file.stat().st_size == held
    assert len(zlib.compress(file.read_bytes(), 1)) > held

    database.write_bytes(bytes(MOST_BYTES // 2))
    Reserve(database).top_up()
    assert file.stat().st_size == MOST_BYTES
