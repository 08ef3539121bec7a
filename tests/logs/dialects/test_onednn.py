import pytest

from mkltrace.model.events import Banner
from tests.support import ONEDNN_TENSORS, counts, dot, ingest, only_call, primitive

pytestmark = pytest.mark.usefixtures("loops")

OLD = "src_f32::blocked:ab:f0 wei_f32::blocked:ab:f0"
NEW = ONEDNN_TENSORS


@pytest.mark.parametrize(
    "text",
    [
        "mkldnn_verbose,exec,sum,jit:uni,undef,in:f32_nc out:f32_nc,num:1,2x3,0.25",
        f"mkldnn_verbose,exec,cpu,sum,jit:uni,undef,{OLD},num:1,2x3,0.25",
        f"dnnl_verbose,exec,cpu,sum,jit:uni,undef,{OLD},,,2x3,0.25",
        f"dnnl_verbose,1600000000000.123456,exec,cpu,sum,jit:uni,undef,{OLD},,,2x3,0.25",
        f"onednn_verbose,primitive,exec,cpu,sum,jit:uni,undef,{OLD},,,2x3,0.25  ",
        f"[2] onednn_verbose,v1,1600000000000.5,primitive,exec,cpu,sum,jit:uni,undef,{NEW},attr:x,,2x3,2.5e-01",
        f'  "onednn_verbose,v1,primitive,exec,cpu,sum,jit:uni,undef,{NEW},,,2x3,0.25\\n",',
        f'"dnnl_verbose,exec,cpu,sum,jit:uni,undef,{OLD},,,2x3,0.25\\nepoch,loss\\n1,250\\n"',
        "start\n" + "\0".join(f"dnnl_verbose,exec,cpu,sum,jit:uni,undef,{OLD},,,2x3,0.25"),
        "onednn_verbose,v2,primitive,info,template:operation,primitive,extra,implementation,engine,problem_desc,"
        f"memory_descriptors,a,b,c,exec_time\nonednn_verbose,v2,primitive,exec,sum,x,jit:uni,cpu,2x3,{NEW},,,,0.25",
    ],
)
def test_every_version_gives_the_same_call(text):
    call = only_call(text + "\n")
    assert (call.shape.name, call.shape.args, call.time_ns) == ("sum", {"problem": "2x3", "dtypes": "f32"}, 250_000)
    assert (call.shape.routine.logged_by, call.context.implementation) == ("onednn", "jit:uni")


def test_a_graph_partition_is_named_by_its_kind():
    tensors = "in0_f16:1:strided:undef:4x8:8s1 out0_f32:2:strided:undef:4x2:2s1"
    call = only_call(
        f"onednn_verbose,v1,graph,exec,gpu:0,7,mlp,fc;relu,,{tensors},fpm:strict,kernel_t,dnnl_backend,1\n"
    )
    assert (call.shape.name, call.context.device) == ("mlp", "GPU0")
    assert call.shape.args == {"problem": "4x8:4x2", "dtypes": "f16:f32", "ops": 2}


def test_creation_is_kept_apart_from_the_calls():
    dispatch = primitive("matmul", "2x2:2x2", "unsupported isa,src/x.cpp:97", operation="create:dispatch")
    profile = ingest(
        primitive("matmul", "2x2:2x2", "3", operation="create:cache_miss"), dispatch, primitive("sum", "4"), dot()
    )
    assert (counts(profile), profile.damaged) == ({"sum": 1, "DDOT": 1}, 0)
    assert profile.creation.items() == [("matmul", (1, 3_000_000))]


def test_a_cut_line_is_damage_and_its_problem_is_not_taken_for_a_time():
    whole = primitive("reorder", "16x32")
    for size in range(len("onednn_verbose,"), whole.index("0.5")):
        profile = ingest(whole[:size] + "\n")
        assert (profile.total.calls, profile.damaged) == (0, 1), whole[:size]


def test_a_time_that_runs_into_another_record_is_damage():
    profile = ingest(primitive("sum", "4", "0.12").rstrip() + dot())
    assert (counts(profile), profile.damaged) == ({"DDOT": 1}, 1)


@pytest.mark.parametrize(
    ("name", "problem", "multiply_adds"),
    [
        ("matmul", "5x7:7x11", 5 * 7 * 11),
        ("matmul", "3x1x5x7:1x2x7x11:3x2x5x11", 3 * 2 * 5 * 7 * 11),
        ("matmul", "b2m5n11k7", 2 * 5 * 7 * 11),
        ("matmul", "m-9223372036854775808n3k3", None),
        ("inner_product", "mb5ic7ih2iw3oc11", 5 * 7 * 2 * 3 * 11),
        ("convolution", "g2mb3_ic4oc6_ih9oh7kh3sh1dh0ph0_iw9ow5kw5sw1dw0pw-1", 3 * 6 * 7 * 5 * (4 // 2) * 3 * 5),
        ("deconvolution", "mb1_ic4oc6_iw9ow19kw3sw2dw0pw0", 4 * 9 * 6 * 3),
        ("matmul", "16x32:3x32x24", 16 * 32 * 24),  # grouped: each row meets one of the three matrices
        ("sdpa", "2x4x10x8:2x4x8x12:2x4x12x6", 2 * 4 * 10 * 12 * (8 + 6)),
        ("lrn", "mb2ic96ih27iw27ls5beta0.75", None),
        ("reorder", "5x7", None),
    ],
)
def test_flops(name, problem, multiply_adds):
    assert only_call(primitive(name, problem)).shape.flops == (multiply_adds and 2 * multiply_adds)


@pytest.mark.parametrize(("algorithm", "kept"), [("eltwise_relu", "eltwise_relu"), ("convolution_direct", None)])
def test_the_algorithm_is_in_the_shape_unless_the_cpu_may_choose_it(algorithm, kept):
    assert only_call(primitive("x", "4").replace(",,,", f",,alg:{algorithm} alpha:0,")).shape.args.get("alg") == kept


@pytest.mark.parametrize(
    ("name", "auxiliary", "problem", "multiply_adds"),
    [
        ("brgemm", "bs:3 beta:0", "5x7:7x11", 3 * 5 * 7 * 11),
        ("rnn", "alg:vanilla_lstm direction:unidirectional_left2right", "l2t3mb5sic7slc7dhc7dic7", 30 * 28 * 14),
        ("rnn", "alg:lbr_gru direction:bidirectional_concat", "l1t3mb5sic7slc11dhc7dic7", 2 * 15 * 21 * 18),
        ("rnn", "alg:vanilla_lstm direction:unidirectional", "l1t1mb1sic2slc3dhc7dic2", 28 * 5 + 7 * 2),
        ("rnn", "alg:vanilla_lstm", "l1t3mb5sic7slc7dhc7dic7", None),
    ],
)
def test_flops_that_depend_on_the_auxiliary_field(name, auxiliary, problem, multiply_adds):
    call = only_call(primitive(name, problem).replace(",,,", f",,{auxiliary},"))
    assert call.shape.flops == (multiply_adds and 2 * multiply_adds)


def test_an_attention_partition_has_the_work_of_its_two_products():
    sizes = "1x2x10x8", "1x2x12x8", "1", "1x2x12x8", "1x2x10x8"
    tensors = " ".join(f"in{index}_f32:{index}:strided:undef:{size}:1" for index, size in enumerate(sizes))
    fields = f"cpu,7,sdp,qk;scale;softmax;v,,{tensors},fpm:strict,scratchpad:library:640,kernel_t,dnnl_backend"
    assert only_call(f"onednn_verbose,v1,graph,exec,{fields},1.5\n").shape.flops == 2 * (2 * 2 * 10 * 12 * 8)


def test_a_graph_operation_without_a_primitive_is_a_call():
    tensors = "inputs:{f32:4:strided:undef:2x9:9x1},outputs:{s32:5:strided:undef:2x9:9x1}"
    call = only_call(f"onednn_verbose,v1,graph,exec,gpu,_gen_index(_gen_index),17,attrs:{{axis:1}},{tensors},0.25\n")
    assert (call.shape.name, call.shape.args) == ("_gen_index", {"problem": "2x9:2x9", "dtypes": "f32:s32"})


@pytest.mark.parametrize(
    "text",
    [
        "onednn_verbose,v1,primitive,exec:external,GemmKernel/a64,0.37",
        "other_verbose,exec,cpu,api,gemm:f32,m2,0.81",
    ],
)
def test_what_only_looks_like_a_call_is_neither_that_nor_damage(text):
    assert only_call(text + "\n" + primitive("sum", "4")).time_ns == 500_000


def test_a_line_torn_anywhere_before_its_time_is_damage_once():
    whole = primitive("reorder", "16x32")
    for size in range(1, whole.index("0.5")):
        profile = ingest("[0] " + whole[:size] + "[1] " + primitive("sum", "4") + "[0] " + whole[size:])
        assert (counts(profile), profile.damaged) == ({"sum": 1}, 1), whole[:size]


def test_the_header_tells_the_instruction_set_and_the_threads():
    infos = "oneDNN v3.9.1 (commit N/A)", "cpu,runtime:OpenMP,nthr:6", "cpu,isa:Intel AVX2", "gpu,runtime:none"
    profile = ingest(*(f"onednn_verbose,v1,info,{info}\n" for info in infos))
    assert profile.banners == {Banner("oneDNN 3.9.1", isa="AVX2", threading="OpenMP", threads=6): 1}
