"""Transforms of NumPy and SciPy. It prints a digest of all that it could notice: results, errors and warnings."""

import hashlib
import pickle
import sys
import traceback
import warnings

import numpy as np
import scipy.fft
import scipy.fftpack
import scipy.signal

digest = hashlib.sha256()
real = np.arange(6 * 10 * 14, dtype=float).reshape(6, 10, 14)
waves = real + 1j


def keep(result):
    digest.update(repr(result.tolist()).encode() if isinstance(result, np.ndarray) else repr(result).encode())


def fails(function):
    try:
        function()
    except Exception:
        keep(traceback.format_exc())


keep(np.fft.fft(waves[0, 0]))  # site: numpy-fft
keep(np.fft.ifft(waves, n=16, axis=np.int64(1)))  # site: numpy-padded
keep(np.fft.rfft(real, n=9))  # site: numpy-odd
keep(np.fft.rfft(real, axis=0))  # site: numpy-even
keep(np.fft.irfft(waves[0]))  # site: numpy-irfft
keep(np.fft.fft2(waves))  # site: numpy-axes
keep(scipy.fft.fft(waves.astype(np.complex64), workers=2))  # site: scipy-single
keep(scipy.fft.ifftn(waves.copy(), overwrite_x=True))  # site: scipy-in-place
keep(scipy.fft.fft(real[0, 0]))  # site: scipy-mirrored
keep(scipy.fft.rfftn(real.astype(np.longdouble), axes=(0, -1)))  # site: scipy-long
keep(scipy.fft.irfft2(waves, s=(10, 27)))  # site: scipy-irfft
keep(scipy.fft.dctn(real, axes=(1, 2)))  # site: scipy-dct
keep(scipy.fft.idct(real[0, 0]))  # site: scipy-idct
keep(scipy.fft.dst(real[0], type=1))  # site: scipy-dst
keep(scipy.fftpack.rfft(real[0, 0]))  # site: scipy-halfcomplex
keep(scipy.signal.fftconvolve(real[0, 0], real[0, 1]))  # site: scipy-signal
fails(lambda: scipy.fft.dct(real, type=7))  # site: no-such-type
fails(lambda: scipy.fft.dct(real[0, 0, :1], type=1))  # site: too-short

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    keep(np.fft.fft(np.array([np.inf, -np.inf, 1, 1])))  # site: warns
keep([(str(each.message), each.filename, each.lineno) for each in caught])

events = []
sys.setprofile(lambda frame, event, function: events.append((event, frame.f_code.co_name)))
scipy.fft.fft(waves[0, 0]), np.fft.fft(waves[0, 0])  # site: profiled
sys.setprofile(None)
keep(events)
keep([pickle.dumps(np.fft.fft), len(sys.meta_path), sorted(sys.modules)])
print(digest.hexdigest())
