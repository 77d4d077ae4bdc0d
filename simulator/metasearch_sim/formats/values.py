"""Numbers and times in a table of text. Each column settles for itself how they are written."""

import polars as pl

from metasearch_sim.formats.tables import Source, refuse_rows

_UNIX_SECONDS = 631_152_000, 4_102_444_800  # the years 1990 to 2099
_SERIAL_DAYS = 32_874, 73_051  # the same years, as spreadsheets count days
_SERIAL_1970 = 25_569
_CLOCK = r"(?i)(?:[T\s,]+|:)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?\s*([ap]m)?(.*)$"
_OFFSET = r"([+-])(\d\d?):?(\d\d)?\b"
_NAMED_MONTHS = "%d-%B-%Y", "%B-%d-%Y", "%Y-%B-%d"


def numbers(source: Source, frame: pl.DataFrame, column: str) -> pl.Series:
    """Return a column's numbers, and null for anything else. They may be written 1,234.5, 1.234,5 or 1 234,5.

    Raises:
        InputError: No value shows whether the commas mark thousands or decimals.
    """
    text = frame[column]
    plain = text.cast(pl.Float64, strict=False)
    if plain.null_count() == text.null_count():
        return plain
    text = text.str.normalize("NFKC").str.replace("−", "-")

    def read(thousands: str, point: str) -> pl.Series:
        grouped, part = rf"[1-9]\d{{0,2}}([{thousands} ']\d{{3}})+", rf"([{point}]\d*)?"
        sound = text.str.contains(rf"^[+-]?({grouped}{part}|\d*{part}([eE].*)?)$")
        values = text.str.replace_all(f"[{thousands} ']", "").str.replace(",", ".").cast(pl.Float64, strict=False)
        return values.set(~sound.fill_null(False), None)

    points, commas = read(",", "."), read(".", ",")
    if points.null_count() == commas.null_count():
        message = "{value!r} may have a decimal comma or a thousands comma. Write numbers like 1234.5."
        unclear = points.ne_missing(commas) & text.str.contains(",")
        refuse_rows(source, frame.with_columns(value=text), unclear, message)
    return min(points, commas, key=pl.Series.null_count)


def times(source: Source, frame: pl.DataFrame, column: str) -> pl.Series:
    """Return a column's times in UTC, and null for anything else. One without an offset is taken as it is written.

    A time is a date with or without a clock time, Unix time in seconds or a finer unit, or a spreadsheet's count
    of days. The year may come first or last, and the month may be a name.

    Raises:
        InputError: No date shows whether the day or the month comes first, or zones differ and have only names.
    """
    text = frame[column].str.replace(r"^((?:19|20)\d\d)(\d\d)(\d\d)(?:T?(\d\d)(\d\d)(\d\d)Z?)?$", "$1-$2-$3 $4:$5:$6")
    text = text.str.strip_suffix(" ::")
    clock = text.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second = (clock[part].cast(pl.Float64).fill_null(0) for part in "123")
    noon = clock["4"].str.to_lowercase()
    hour = (hour % 12 + 12 * (noon == "pm").cast(pl.Int8)).fill_null(hour)
    minute -= _offsets(source, frame.with_columns(value=text), clock["5"])
    date = text.str.replace(_CLOCK, "").str.replace(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "")
    date = date.str.replace_all(r"[/.,\s-]+", "-")
    # A year of two digits comes last, unless that part changes more often than the first does.
    short = r"^(\d\d?)-(\w+)-(\d\d)$"
    first, last = (date.str.extract(short, part).n_unique() for part in (1, 3))
    date = date.str.replace(short, "20$1-$2-$3" if last > first else "$1-$2-20$3")

    def days(pattern: str) -> pl.Series:
        parsed = date.str.to_date(pattern, strict=False)
        return parsed.to_physical().set((parsed.dt.year() < 1000).fill_null(False), None)

    day_first, month_first = days("%d-%m-%Y"), days("%m-%d-%Y")
    if day_first.null_count() == month_first.null_count() and not text.str.contains(r"^\d\d?\.\d\d?\.").any():
        message = "in {value!r}, either the day or the month may come first. Write dates like 2024-01-31."
        refuse_rows(source, frame.with_columns(value=text), day_first.ne_missing(month_first), message)
    day = pl.coalesce(
        days("%Y-%m-%d"), min(day_first, month_first, key=pl.Series.null_count), *map(days, _NAMED_MONTHS)
    )
    number = pl.lit(text.str.replace(",", ".").cast(pl.Float64, strict=False))
    unix = number / 1000 ** ((number.clip(1e9).log10() - 8) // 3)
    seconds = pl.coalesce(
        day.cast(pl.Float64) * 86_400 + pl.lit(3_600 * hour + 60 * minute + second),
        pl.when(unix.is_between(*_UNIX_SECONDS)).then(unix),
        pl.when(number.is_between(*_SERIAL_DAYS)).then((number - _SERIAL_1970) * 86_400),
    )
    return pl.select((seconds * 1_000).round().cast(pl.Int64).cast(pl.Datetime("ms")).alias(column)).to_series()


def _offsets(source: Source, frame: pl.DataFrame, zones: pl.Series) -> pl.Series:
    """Return by how many minutes each zone is ahead of UTC. A name such as CST does not tell, so it counts as 0."""
    sign, hours, minutes = zones.str.extract_groups(_OFFSET).struct.unnest()
    name = zones.str.extract(r"([A-Za-z][\w/]+)").set(sign.is_not_null(), None).replace(["UTC", "GMT"], None)
    if name.count() and name.filter(zones.is_not_null()).n_unique() > 1:
        message = "the zones differ, and that of {value!r} has only a name. Write times like 2024-01-31 09:30+01:00."
        refuse_rows(source, frame, name.is_not_null(), message)
    ahead = 60 * hours.cast(pl.Float64) + minutes.cast(pl.Float64).fill_null(0)
    return (ahead * (1 - 2 * (sign == "-").cast(pl.Int8))).fill_null(0)
