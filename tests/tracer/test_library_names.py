import pytest

from mkltrace.tracer.libraries import has_loaded_a_library, library_name_of


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("/venv/numpy.libs/libscipy_openblas64_-32a4b2a6.so", "OpenBLAS"),
        ("/usr/lib/x86_64-linux-gnu/openblas-pthread/libblas.so.3", "OpenBLAS"),
        ("/conda/lib/libopenblasp-r0.3.30.so", "OpenBLAS"),
        ("/usr/lib/x86_64-linux-gnu/blis-openmp/libblas.so.3", "BLIS"),
        ("/usr/lib/x86_64-linux-gnu/blas/libblas.so.3.11.0", "the reference BLAS"),
        ("/usr/lib/R/lib/libRlapack.so", "the reference LAPACK"),
        ("/usr/lib64/flexiblas/libflexiblas_openblas-openmp.so", "FlexiBLAS"),
        ("/usr/lib64/atlas/libsatlas.so.3.10", "ATLAS"),
        ("/usr/lib/libfftw3f.so.3.6.10", "FFTW"),
        ("/venv/lib/libmkl_rt.so.3", "MKL"),
        ("/venv/torch/lib/libtorch_cpu.so", "MKL"),
        ("/venv/lib/libmkl_core.so.3", None),
        ("/opt/libopenblas/lib/libgfortran.so.5", None),
        ("/usr/lib/libopenblas.a", None),
        ("/cuda/libcublas.so.12", None),
        ("/usr/lib/libblastrampoline.so.5", None),
    ],
)
def test_a_library_is_known_by_its_path(path, name):
    assert library_name_of(path) == name


def test_what_is_not_there_has_no_libraries():
    assert not has_loaded_a_library(2**30)
