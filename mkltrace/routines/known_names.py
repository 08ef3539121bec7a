"""The names that a log can hold, to tell a routine that was not called from a pattern that names none."""

from collections.abc import Iterator
from functools import cache, lru_cache

from mkltrace.model.selection import matches
from mkltrace.routines.fft import FFT_COMMIT, FFT_COMPUTE
from mkltrace.routines.mkl import UNNAMED
from mkltrace.routines.table import routine_names, signature_of

_SPARSE_BY_PRECISION = """
    add convert_dense create_bsr create_coo create_csc create_csr dense2bsr dense2coo dense2csc dense2csr dotmv ev
    export_bsr export_coo export_csc export_csr gv lu_smoother mm mv qr qr_factorize qr_qmult qr_rsolve qr_solve
    set_value sorv sp2md spmmd svd symgs symgs_mv syprd syrkd trsm trsv update_values
"""
_SPARSE_OF_ANY_PRECISION = """
    convert_bsr convert_coo convert_csc convert_csr copy destroy ee_init get_error_info optimize order qr_reorder
    set_dotmv_hint set_lu_smoother_hint set_memory_hint set_mm_hint set_mv_hint set_qr_hint set_sm_hint set_sorv_hint
    set_sv_hint set_symgs_hint sp2m spmm sypr syrk
"""
_REAL_DISTRIBUTIONS = """
    Beta Cauchy ChiSquare Exponential Gamma Gaussian GaussianMV Gumbel Laplace Lognormal Rayleigh Uniform Weibull
"""
_INTEGER_DISTRIBUTIONS = """
    Bernoulli Binomial Geometric Hypergeometric Multinomial NegBinomial Poisson PoissonV Uniform UniformBits
    UniformBits32 UniformBits64
"""
_STREAM_FUNCTIONS = """
    CopyStream CopyStreamState DeleteStream GetBrngProperties GetNumRegBrngs GetStreamSize GetStreamStateBrng
    LeapfrogStream LoadStreamF LoadStreamM NewStream NewStreamEx RegisterBrng SaveStreamF SaveStreamM SkipAheadStream
    SkipAheadStreamEx
"""
_ONEDNN_PRIMITIVES = """
    batch_normalization binary brgemm concat convolution deconvolution eltwise gemm_api group_normalization
    inner_product layer_normalization layer_normalization_v2 logsoftmax lrn matmul pooling pooling_v2 prelu reduction
    reorder resampling rnn sdpa shuffle softmax softmax_v2 sum transform zero_pad
"""
_ONEDNN_PARTITIONS = "mha mlp quantized_mha quantized_mlp quantized_sdp residual_conv_blocks sdp"
_ONEDNN_FUSED_WITH_POST_OPS = """
    batch_norm binary convolution convolution_backward convtranspose interpolate matmul misc misc_quantized pooling
    quantized_convolution quantized_convtranspose quantized_matmul quantized_pooling quantized_unary reduction unary
"""
_CUBLAS_BESIDES_BLAS = """
    AxpyEx Create Destroy DotEx GemmBatchedEx GemmEx GemmStridedBatchedEx GetMathMode GetMatrix GetPointerMode
    GetProperty GetStream GetVector GetVersion LtMatmul Nrm2Ex RotEx ScalEx SetMathMode SetMatrix SetPointerMode
    SetStream SetVector SetWorkspace
"""
_CUBLAS_BY_PRECISION = "dgmm geam gelsBatched geqrfBatched getrfBatched getriBatched getrsBatched matinvBatched"
_CUBLAS_VARIANTS = ("", "_v2", "_64", "_v2_64", "Ex", "Batched", "StridedBatched")
_GPU_NAMESPACES = ("blas::", "blas::column_major::", "blas::row_major::")
_GPU_TYPES = {"S": "float", "D": "double", "C": "complex<float>", "Z": "complex<double>", "H": "half"}


@lru_cache(maxsize=1024)
def could_match(glob: str) -> bool:
    """Tell whether the pattern matches the name of any routine of MKL, oneDNN or cuBLAS."""
    if any(matches(glob, name) for name in _cpu_names()):
        return True
    is_in_newer_headers = signature_of(glob.upper()) is not None
    return is_in_newer_headers or any(matches(glob, name) for name in _other_names())


@cache
def _cpu_names() -> list[str]:
    return [*routine_names(), FFT_COMPUTE, FFT_COMMIT, UNNAMED]


@cache
def _other_names() -> list[str]:
    wide_names = [f"{name}_64" for name in routine_names()]
    return [*wide_names, *_sparse_names(), *_rng_names(), *_onednn_names(), *_cublas_names(), *_gpu_names()]


def _sparse_names() -> Iterator[str]:
    operations = [f"{letter}_{operation}" for letter in "sdcz" for operation in _SPARSE_BY_PRECISION.split()]
    for operation in *operations, *_SPARSE_OF_ANY_PRECISION.split():
        yield f"mkl_sparse_{operation}"
        yield f"mkl_sparse_{operation}_64"


def _rng_names() -> Iterator[str]:
    yield from (f"v{letter}Rng{name}" for letter in "sd" for name in _REAL_DISTRIBUTIONS.split())
    yield from (f"viRng{name}" for name in _INTEGER_DISTRIBUTIONS.split())
    yield from (f"vsl{name}" for name in _STREAM_FUNCTIONS.split())
    yield "GetStreamSize"  # as MKL prints it


def _onednn_names() -> Iterator[str]:
    yield from _ONEDNN_PRIMITIVES.split()
    yield from _ONEDNN_PARTITIONS.split()
    yield from (f"{name}_post_ops" for name in _ONEDNN_FUSED_WITH_POST_OPS.split())


def _cublas_names() -> Iterator[str]:
    stems = [name.capitalize() for name in _blas_names()]
    stems += [letter + operation for letter in "SDCZ" for operation in _CUBLAS_BY_PRECISION.split()]
    stems += _CUBLAS_BESIDES_BLAS.split()
    yield from (f"cublas{stem}{variant}" for stem in stems for variant in _CUBLAS_VARIANTS)


def _gpu_names() -> Iterator[str]:
    """Yield the names of MKL's GPU routines, with the precision as a letter or as a type in brackets."""
    for name in _blas_names():
        letter, operation = name[0], name[1:].lower()
        for namespace in _GPU_NAMESPACES:
            yield f"oneapi::mkl::{namespace}{name.lower()}"
            if letter in _GPU_TYPES:
                yield f"oneapi::mkl::{namespace}{operation}[{_GPU_TYPES[letter]}]"
    yield from (f"oneapi::mkl::lapack::{name.lower()}" for name in routine_names())


@cache
def _blas_names() -> list[str]:
    signatures = {name: signature_of(name) for name in routine_names()}
    return [name for name, signature in signatures.items() if signature and signature.family.startswith("BLAS")]
