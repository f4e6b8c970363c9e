"""Instruments' and libraries' files. Those that `real_data` holds were written by the instruments themselves."""

import pickle
import struct
import tracemalloc
from pathlib import Path

import h5py
import nptdms
import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
import pyuff
import scipy.io
from scipy.io import wavfile

from jaxfd.datasets import own
from jaxfd.errors import InputError
from jaxfd.io.signals import read_signal, read_signals
from tests.support import write_mat73
from tests.test_readers import RATE, TIMES, VALUES


def assert_read(path, channel="", values=VALUES):
    found, rate = read_signal(path, channel)
    np.testing.assert_allclose(found, values, atol=1e-6)
    assert rate == RATE


@pytest.mark.parametrize(
    "rate", [{"fs": RATE}, {"SampleFrequency": 51_200.0}, {"info": {"sr": RATE}}, {"dt": 1 / RATE}, {"Fs_kHz": 51.2}]
)
def test_a_rate_among_the_variables_is_used_and_binds(rate):
    scipy.io.savemat("a.mat", {"x": VALUES, "rate": 25, **rate})
    assert_read("a.mat")
    with pytest.raises(InputError, match="sampled at 51200 Hz, but 12000"):
        read_signal("a.mat", "", 12_000)


def test_a_shafts_frequency_is_no_sample_rate():
    scipy.io.savemat("a.mat", {"x": VALUES, "fs": 24.9})
    assert read_signal("a.mat", "", RATE)[1] == RATE


def test_hdf5_npz_and_parquet():
    with h5py.File("a.h5", "w") as file:
        file.attrs["fs"] = 1000
        file["slow"], file["run/both"], file["run/note"] = VALUES, np.c_[-VALUES, VALUES], "text"
        file["run"].attrs["Sampling Rate"] = "51.2 kHz"
    assert_read("a.h5", "both.2")
    assert_read("a.h5", "run/both.2")
    assert read_signal("a.h5", "slow")[1] == 1000
    np.savez_compressed("a.npz", x=VALUES, y=-VALUES, sample_rate=RATE, notes=np.array([{}] * 9))
    assert_read("a.npz", "x")
    stamps = np.datetime64("2026-03-01") + np.rint(1e9 * TIMES).astype("timedelta64[ns]")
    pyarrow.parquet.write_table(pyarrow.table({"at": stamps, "note": ["a"] * 600, "x": VALUES}), "a.parquet")
    assert_read("a.parquet")
    np.save("windows.npy", VALUES.reshape(3, 2, 100))
    with pytest.raises(InputError, match="stack of windows"):
        read_signal("windows.npy", "", RATE)


def test_tdms_uff_and_lvm():
    with nptdms.TdmsWriter("a.tdms") as file:
        file.write_segment(
            [nptdms.ChannelObject("run", n, s * VALUES, {"wf_increment": 1 / RATE}) for n, s in (("x", 1), ("y", -1))]
        )
    assert_read("a.tdms", "x")
    Path("cut.tdms").write_bytes(Path("a.tdms").read_bytes()[:-100])
    with pytest.raises(InputError, match="cut short"):
        read_signal("cut.tdms", "x")

    common = {
        "binary": 0,
        "rsp_node": 1,
        "rsp_dir": 1,
        "ref_node": 1,
        "ref_dir": 1,
        "data": VALUES,
        "x": TIMES,
        "abscissa_spacing": 1,
        "orddenom_spec_data_type": 0,
    }
    sets = [
        pyuff.prepare_58(id1=name, func_type=kind, abscissa_spec_data_type=axis, **common)
        for name, kind, axis in (("psd", 9, 18), ("x", 1, 17))
    ]
    pyuff.UFF("a.uff").write_datasets(sets)
    assert_read("a.uff")
    with pytest.raises(InputError, match="is a spectrum"):
        read_signal("a.uff", "psd")

    def segment(start):
        head = f"\t\nChannels\t1\t\nX_Dimension\tTime\t\nX0\t{start / RATE:E}\t\n"
        head += "Delta_X\t1.953125E-5\t\nX_Value\tx\tComment\n"
        return head + "".join(f"\t{value}\n" for value in VALUES[start : start + 300])

    Path("a.lvm").write_text("LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\tNo\n" + segment(0) + segment(300))
    Path("a.lvm.pkl").write_bytes(pickle.dumps(1)[:-1])  # which fails if it is so much as opened
    assert_read("a.lvm")


@pytest.mark.parametrize(("riff", "data"), [(2**32 - 1, 2**32 - 1), (0, 0), (1244, 1200), (36, 1200)])
def test_a_wav_file_whose_sizes_were_never_written(riff, data):
    wavfile.write("a.wav", RATE, counts := np.int16(1000 * VALUES))
    contents = bytearray(Path("a.wav").read_bytes())
    struct.pack_into("<I", contents, 4, riff)
    struct.pack_into("<I", contents, 40, data)
    Path("a.wav").write_bytes(contents)
    assert_read("a.wav", values=counts)


def test_matlabs_bookkeeping_is_no_signal():
    write_mat73(Path("a.mat"), {"fs": float(RATE)})
    with h5py.File("a.mat", "a") as file:
        file.create_dataset("#refs#/b", data=np.arange(300, dtype=np.uint8)[None] * 7).attrs["MATLAB_class"] = (
            np.bytes_("uint8")
        )
        file.create_dataset("#subsystem#/MCOS", data=[[file["#refs#/b"].ref]], dtype=h5py.ref_dtype)
        stamp = file.create_dataset("when", data=np.uint32([[0xDD000000, 2, 4, 1, 1, 2, 3, 4, 1]]))
        stamp.attrs.update(MATLAB_class=np.bytes_("datetime"), MATLAB_object_decode=3)
    with pytest.raises(InputError, match=r"holds no signal.*table"):
        read_signal("a.mat")
    with h5py.File("a.mat", "a") as file:
        file.create_dataset("x", data=VALUES[None]).attrs["MATLAB_class"] = np.bytes_("double")
    assert_read("a.mat")


def test_too_long_a_recording_is_refused_from_its_sizes():
    long = np.resize(VALUES, 400_000)
    np.save("a.npy", long)
    np.savez_compressed("a.npz", long)
    scipy.io.savemat("a.mat", {"x": long})
    wavfile.write("a.wav", RATE, long)
    with h5py.File("a.h5", "w") as file:
        file["x"] = long
    for name in ("a.npy", "a.npz", "a.mat", "a.wav", "a.h5"):
        tracemalloc.start()
        with pytest.raises(InputError, match="over 1,000 samples"):
            read_signals(Path(name), "", RATE, most_samples=1000)
        assert tracemalloc.get_traced_memory()[1] < long.nbytes / 4, name
        tracemalloc.stop()
    tracemalloc.start()
    own.single_precision("a", long, RATE)
    assert tracemalloc.get_traced_memory()[1] < 0.6 * long.nbytes
    tracemalloc.stop()


@pytest.mark.parametrize(
    ("name", "channel", "expected"),
    [
        ("lvm/long_single_header_multi_ch.lvm", "m_1", (0.234571, 16_384, 1024)),
        ("lvm/short.lvm", "response", (1.204792, 10, 25_600)),
        ("lvm/with_comments.lvm", "volume", "not evenly spaced|no single channel"),
        ("phyphox/Raw Data.csv", "Linear Acceleration y", (-0.028982, 3602, 100.0115)),
        ("scope-keysight/scope_0.csv", "2", (-0.000201, 2000, 1e9)),
        ("scope-tektronix/TEK0000.CSV", "", (-0.86, 2500, 500_000)),
        ("tdms/raw1.tdms", "first channel", (-0.184027, 2000, 50_000)),
        ("uff/dataset_milestone_in_header.uff", "", "is cut short"),
        ("uff/sample_dataset58_psd.uff", "", "is a spectrum"),
    ],
)
def test_instruments_own_files(real_data, name, channel, expected):
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            read_signal(real_data / "formats" / name, channel)
    else:
        values, rate = read_signal(real_data / "formats" / name, channel)
        assert (values[0], len(values), rate) == pytest.approx(expected, rel=1e-6, abs=1e-6)
