import re

import hypothesis
import numpy as np
import pytest
import scipy.io
import scipy.signal
from hypothesis import strategies as st
from scipy.io import wavfile

from jaxfd.errors import InputError
from jaxfd.io import pieces, signals
from jaxfd.io.formats import delimited
from jaxfd.io.manifest import read_manifest
from jaxfd.io.pieces import Resampled
from jaxfd.io.signals import read_signal, read_signals
from tests.support import write_mat73, write_paderborn

RATE = 51_200
VALUES = np.random.default_rng(0).normal(size=600).round(4)
TIMES = np.arange(600) / RATE


def lines(form, decimal="."):
    rows = (form.format(t=t, ms=1e3 * t, x=x, y=-x, n=n) for n, (t, x) in enumerate(zip(TIMES, VALUES, strict=True)))
    return "".join(row.replace(".", decimal) + "\n" for row in rows)


def saved(path, text):
    path.write_bytes(text.encode())
    return path


@pytest.mark.parametrize(
    ("text", "channel", "given"),
    [
        (lines("{x}"), "", RATE),
        (lines("{x}", ","), "", RATE),
        (lines("{x},"), "", RATE),
        ("value\n" + lines("{x:e}"), "", RATE),
        ("n,value\n" + lines("{n},{x}"), "", RATE),
        (lines("{t:.9f},{x}"), "", None),
        (lines("  {t:.9f}   {x}"), "", None),
        (lines("{t:.9f} {x}", ","), "", None),
        ("\ufeff" + ("Time (s);Beschleunigung\n" + lines("{t:.9f};{x}", ",")).replace("\n", "\r\n"), "", None),
        ("Pump 7, bay 2\nRate,51200\n\n TIME [ms] , acc \n" + lines("{ms:.6f},{x}") + ",\n\n", "", None),
        ("time\tacc\nms\tg\n" + lines("{ms:.6f}\t{x}\n\t"), "", None),
        ('"t","x"\n' + lines("'{t:.9f}'|'{x}'", ",").replace("'", '"').replace("|", ","), "", None),
        ("t,x\n" + lines("{t:.4f},{x}"), "", RATE),
        ("when,x\n" + lines("2026-01-01T00:00:00,{x}"), "", RATE),
        ("t,Drive (g),fan\n" + lines("{t:.9f},{x},{y}"), "drive", None),
        (lines("{y};{x}"), "2", RATE),
        ("t,x\n" + lines("{t:.9f},{x}").replace("-", "\N{MINUS SIGN}"), "", None),
        ("x-axis,1,2\nsecond,Volt,Volt\n" + lines("{t:+.6E},{y},{x}"), "2", None),
        ("radial,axial\ng,g\n" + lines("{y},{x}"), "axial", RATE),
        ("# time (s) x y\n" + lines("{t:.9f} {x} {y}"), "x", None),
        (",0,1\n" + lines("{n},{y},{x}"), "1", RATE),
        ("0,1\n" + lines("{y},{x}"), "1", RATE),
        ('"a" "b"\n' + "".join(f'"{n}" {-x} {x}\n' for n, x in enumerate(VALUES, 1)), "b", RATE),
        ("Sampling frequency: 51.2 kHz\nSamples,600\nA,B\n" + lines("{x},{y}"), "a", None),
        ("# fs=51200, rpm=1800\n" + lines("{x}"), "", None),
        ("Sample Interval;1,953125E-05;s\n\n" + lines("{x}", ","), "", None),
        ("x,fs\n" + lines("{x},51200"), "", None),
        ("Date;Time;x\n" + lines("01#03#2026;08:00:0{t:.6f};{x}", ",").replace("#", "."), "", None),
        ("time,x,comment\n" + lines("{t:.9f},{x},") + "Total,3.5\n*** End ***\n", "x", None),
        (lines("{x}").replace("\n", ";"), "", RATE),
        (lines("{t:.9f}\t{x}").replace("\n", "\r"), "", None),
        ("time,x\n" + lines("{ms:.6f},{x}"), "", RATE),
    ],
    ids=lambda value: repr(value)[:25],
)
def test_text_as_people_save_it(tmp_path, monkeypatch, text, channel, given):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1000)
    values, rate = read_signal(saved(tmp_path / "Signal é.CSV", text), channel, given)
    np.testing.assert_array_equal(values, VALUES)
    assert rate == RATE


@pytest.mark.parametrize(
    ("text", "given", "message"),
    [
        (lines("{x}"), None, "does not state its sample rate"),
        (lines("{n},{x}"), None, "does not state its sample rate"),
        (lines("{ms:.6f},{x}"), None, "does not state its sample rate"),
        ("t,x\n" + lines("{t:.9f},{x}"), 12_000, "sampled at 51200 Hz, but 12000"),
        ("t,x\n" + lines("{t:.9f},{x}") + "1.0,0.5\n", None, "not evenly spaced"),
        ("a,b\n" + lines("{x},{y}"), RATE, "choose from a, b"),
        ("1,5\n2,25\n" * 50, RATE, "decimal comma"),
        (lines("{x}") + "overload\n" + lines("{x}"), RATE, "line 601"),
        ("t,x\n0,\n" + lines("{t:.9f},{x}")[:-5] + "\n5,\n", RATE, "lacks a number"),
        ("t,x\n0,n/a\n" + lines("{t:.9f},{x}"), RATE, "line 2 lacks a number"),
        ("t,x\n" + lines("{t:.9f},{x}").replace("-", "minus "), RATE, "lacks a number"),
        ("t,x\n" + lines("{t:.9f},"), RATE, "holds no signal"),
        ("Legend\tA\tB\n" + lines("{x}\t{y}\t"), RATE, "3 names for 2 columns"),
        ("512\n1,021\n-87\n" * 50, RATE, "give `decimal`"),
        ("512\n-87\n" * 40_000 + "1.021\n", RATE, "give `decimal`"),
        ("Sample rate,12000\nt,x\n" + lines("{t:.9f},{x}"), None, "12000 and 51200"),
        ("t,x\n" + "".join(np.delete(lines("{t:.9f},{x}").splitlines(True), 300)), None, "before sample 301"),
        ("t,x\n" + lines("{t:.9f},{x}") * 2, None, "not evenly spaced"),
        (lines("{t:.9f}"), RATE, "only rise"),
        (("0.5," * 299 + "0.5\n") * 300, RATE, "stack of windows"),
        ("t,x\n#DIV/0!,0.5\n" + lines("{t:.9f},{x}"), RATE, "line 2 lacks a number"),
        ("", RATE, "is empty"),
        ("<html>\n</html>\n", RATE, "no column of numbers"),
    ],
    ids=lambda value: repr(value)[:25],
)
def test_doubtful_text_is_refused_with_its_cause(tmp_path, text, given, message):
    with pytest.raises(InputError, match=message):
        read_signal(saved(tmp_path / "signal.csv", text), "", given)


def test_thousands_and_the_option_that_settles_them(tmp_path):
    counts = np.rint(900 * VALUES)
    proven = "".join(f"{t:.9f}\t{count:,.0f}\n" for t, count in zip(TIMES, counts, strict=True))
    np.testing.assert_array_equal(read_signal(saved(tmp_path / "a.txt", proven))[0], counts)
    alone = "".join(f"{count:,.0f}\n" for count in counts)
    for text, decimal in ((alone, "point"), (alone.replace(",", "."), "comma")):
        np.testing.assert_array_equal(read_signal(saved(tmp_path / "b.txt", text), "", RATE, decimal)[0], counts)
    assert read_signal(saved(tmp_path / "c.txt", "1,5\n2,25\n" * 50), "2", RATE, ".")[0][:2].tolist() == [5, 25]


def test_rounded_and_jittery_times_give_their_rate(tmp_path):
    even, rng = np.arange(100_000) / RATE, np.random.default_rng(0)
    late = even + rng.uniform(0, 0.9, len(even)) / RATE
    for name, times in {
        "ms": even.round(3),
        "jitter": late,
        "epoch": (1.7e9 + even).round(6),
        "g": [f"{t:.5g}" for t in even],
    }.items():
        rows = [f"{time},{n % 7}\n" for n, time in enumerate(times)]
        assert read_signal(saved(tmp_path / "a.csv", "time,x\n" + "".join(rows)))[1] == RATE, name
        with pytest.raises(InputError, match="samples are missing"):
            read_signal(saved(tmp_path / "a.csv", "time,x\n" + "".join(rows[:60_000] + rows[60_300:])), "", RATE)


@hypothesis.settings(
    max_examples=200, phases=[hypothesis.Phase.generate], derandomize=True, deadline=None, database=None
)
@hypothesis.given(st.data())
def test_any_layout_is_read_exactly_or_refused(tmp_path_factory, data):
    def one_of(*options):
        return data.draw(st.sampled_from(options))

    decimal, form = one_of(".", ","), one_of("{:.3f}", "{:g}", "{:+.4E}", "{:.0f}", "{:,.0f}", "{:,.2f}")
    separator, quote = one_of(",", ";", "\t", " ", "|", ", ", "   "), one_of("", "", '"')
    quote = '"' if "," in separator and (decimal == "," or "," in form) else quote
    values = one_of(1, 900) * np.random.default_rng(one_of(0, 1, 2)).normal(one_of(0, 9.8), size=(one_of(1, 2, 3), 60))
    columns = {name: [form.format(value) for value in row] for name, row in zip("abc", values, strict=False)}
    wanted = one_of(*columns)
    truth = [float(cell.replace(",", "")) for cell in columns[wanted]]
    columns = one_of({}, {"time": [f"{t:.9f}" for t in TIMES[:60]]}, {"n": list(map(str, range(60)))}) | columns
    swapped = str.maketrans(".,", ",." if decimal == "," else ".,")
    rows = [[cell.translate(swapped) for cell in row] for row in zip(*columns.values(), strict=True)]
    header = one_of([], [list(columns)], [list(columns), ["s" if name == "time" else "g" for name in columns]])
    ending = one_of("", separator.strip(" "))
    table = [separator.join(quote + cell + quote for cell in row) + ending for row in header + rows]
    title, footer = one_of([], ["Prüfstand 7"], ["Pump 3, bay 2", ""]), one_of([], [""], ["End of data"])
    path = tmp_path_factory.getbasetemp() / "layout.txt"
    path.write_bytes(
        one_of("\n", "\r\n").join(title + table + footer).encode(one_of("utf-8", "utf-8-sig", "utf-16", "cp1252"))
    )
    channel = wanted if header else str(list(columns).index(wanted) + 1)
    try:
        found = read_signal(path, channel, RATE)[0]
    except InputError as error:
        assert "`decimal`" in str(error)
        found = read_signal(path, channel, RATE, decimal)[0]
    # Where every number has one point and three digits after it, thousands and thousandths look alike.
    alike = all(re.fullmatch(r"-?\d{1,3}\.\d{3}", cell.translate(swapped)) for cell in columns[wanted])
    np.testing.assert_allclose(found * (truth[0] / found[0] if alike and decimal == "," else 1), truth, rtol=1e-12)


def test_binary_files(tmp_path):
    scipy.io.savemat(tmp_path / "any.mat", {"z10_1": VALUES[:, None], "rpm": 900})
    scipy.io.savemat(tmp_path / "struct.mat", {"run": {"time": TIMES, "sensors": {"drive": VALUES, "fan": -VALUES}}})
    scipy.io.savemat(tmp_path / "matrix.mat", {"data": np.c_[-VALUES, VALUES]})
    write_mat73(tmp_path / "new.mat", {"x": VALUES})
    write_paderborn(tmp_path / "N15.mat", VALUES)
    np.save(tmp_path / "rows.npy", np.stack([-VALUES, VALUES]))
    wavfile.write(tmp_path / "sound.wav", RATE, VALUES)
    cases = [
        ("any.mat", "", RATE),
        ("struct.mat", "drive", None),
        ("matrix.mat", "data.2", RATE),
        ("new.mat", "", RATE),
    ]
    for name, channel, given in [
        *cases,
        ("N15.mat", "vibration_1", RATE),
        ("rows.npy", "2", RATE),
        ("sound.wav", "", None),
    ]:
        values, rate = read_signal(tmp_path / name, channel, given)
        np.testing.assert_array_equal(values, VALUES)
        assert rate == RATE
    with pytest.raises(InputError, match=r"choose from run\.sensors\.drive, run\.sensors\.fan"):
        read_signal(tmp_path / "struct.mat")


def test_pickles_cut_files_and_huge_files_are_refused(tmp_path, monkeypatch):
    np.save(tmp_path / "objects.npy", np.array([{}] * 20), allow_pickle=True)
    wavfile.write(tmp_path / "cut.wav", RATE, VALUES)
    (tmp_path / "cut.wav").write_bytes((tmp_path / "cut.wav").read_bytes()[:2058])
    for name in ("objects.npy", "cut.wav"):
        with pytest.raises(InputError, match="is cut short"):
            read_signal(tmp_path / name, "", RATE)
    monkeypatch.setattr(signals, "MOST_BYTES", 10)
    with pytest.raises(InputError, match="larger than the limit"):
        read_signal(tmp_path / "cut.wav")


def test_mangled_files_end_in_a_result_or_a_message(tmp_path):
    rng = np.random.default_rng(0)
    readers = {
        "path,label,rpm\na.mat,Normal,897.5\nb.mat,,600\n": lambda path: read_manifest(path, None, ""),
        "t,x\n" + "".join(lines("{t:.9f},{x}").splitlines(True)[:20]): read_signal,
    }
    for text, read in readers.items():
        refused = 0
        for _ in range(300):
            letters = list(text)
            for place in rng.integers(len(letters), size=3):
                letters[place] = rng.choice([*',;"\n\t .-e0\0é', "", "nan"])
            try:
                read(saved(tmp_path / "mangled.csv", "".join(letters)))
            except InputError:
                refused += 1
        assert 0 < refused < 300


@pytest.mark.parametrize(("rate", "up", "down"), [(51_200, 15, 64), (8000, 3, 2), (12_000, 1, 1)])
def test_pieces_are_parts_of_the_one_resampled_signal(rate, up, down, monkeypatch):
    signal = np.random.default_rng(0).normal(size=40_000)
    resampled = Resampled(signal, rate, 12_000)
    whole = scipy.signal.resample_poly(signal, up, down)[: len(resampled)]
    monkeypatch.setattr(pieces, "BLOCK_SAMPLES", 1600)
    windows = np.concatenate(list(resampled.windows(101, to_the_end=True)))
    assert len(windows) == 40_000 * up // down // 101 + 1
    expected = np.r_[whole[: 101 * (len(windows) - 1)], whole[-101:]].reshape(windows.shape)
    np.testing.assert_allclose(np.diff(windows)[1:, :80], np.diff(expected)[1:, :80], atol=2e-4)


@pytest.mark.parametrize("gap", [None, 700, 1999, 2000, 2001, 5900, "slower"])
def test_a_long_recordings_times_are_checked_in_pieces(monkeypatch, tmp_path, gap):
    monkeypatch.setattr("jaxfd.io.rates.PIECE", 2500)
    monkeypatch.setattr("jaxfd.io.rates.OVERLAP", 500)
    monkeypatch.setattr("jaxfd.io.signals.MOST_BESIDE_TIMES", 1000)
    steps, signal = np.ones(6000), np.random.default_rng(0).normal(size=6000).round(5)
    if gap == "slower":
        steps[4000:] = 1.2
    elif gap:
        steps[gap] = 2
    np.savetxt(path := tmp_path / "long.csv", np.c_[steps.cumsum() / 12800, signal], "%.6f", ",", header="time,x")
    if gap:
        with pytest.raises(InputError, match="not evenly spaced" if gap == "slower" else f"before sample {gap + 1:,}"):
            read_signal(path)
    else:
        values, rate = read_signal(path)
        assert (values.tolist(), rate) == (signal.tolist(), pytest.approx(12800, rel=1e-5))


def test_rows_that_grow_longer_do_not_pass_for_more_than_the_limit(tmp_path):
    (path := tmp_path / "long.csv").write_text("x\n" + "1\n2\n" * 40_000 + "1.2345678\n" * 80_000)
    assert len(read_signals(path, sample_rate=1000, most_samples=160_000)[0].values) == 160_000
    with pytest.raises(InputError, match="over 80,000 samples"):
        read_signals(path, sample_rate=1000, most_samples=80_000)
