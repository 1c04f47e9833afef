"""Kernels that need Triton 3.9. Tests name them in a string, and never import this file."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell, hopper
from triton.experimental.gluon.language.nvidia.blackwell import clc
from triton.experimental.gluon.language.nvidia.hopper import cluster, mbarrier, tma


@triton.jit
def offsets(rows: tl.constexpr, columns: tl.constexpr, pitch):
    return tl.arange(0, rows)[:, None] * pitch + tl.arange(0, columns)[None, :]


@triton.jit
def reduce_tiles(source, target, operation: tl.constexpr):
    """Every CTA combines a tile of its own with the same place in `target`."""
    tile = source.load([tl.program_id(0) * source.block_shape[0], 0])
    if operation == "add":
        target.atomic_add([0, 0], tile)
    elif operation == "min":
        target.atomic_min([0, 0], tile)
    elif operation == "max":
        target.atomic_max([0, 0], tile)
    else:
        target.atomic_xor([0, 0], tile)


@triton.jit
def move_rows(source, target, gathered, scattered, column, rows: tl.constexpr):
    i = tl.arange(0, rows)
    target.scatter(source.gather(tl.load(gathered + i), column), tl.load(scattered + i), column)


@triton.jit
def integer_matmul(a, b, c, k, m: tl.constexpr, n: tl.constexpr):
    """c += a @ b.T."""
    total = tl.load(c + offsets(m, n, n))
    for step in range(0, k, 64):
        left, right = tl.load(a + step + offsets(m, 64, k)), tl.load(b + step + offsets(n, 64, k))
        total = tl.dot(left, right.T, total, out_dtype=tl.int32)
    tl.store(c + offsets(m, n, n), total)


@triton.jit
def load_scales(scales, trip, rows: tl.constexpr, count: tl.constexpr):
    chunks = scales.load([0, 0, trip * (count // 4), 0, 0])
    return (
        chunks.reshape(rows // 128, count // 4, 32, 4, 4).trans(0, 3, 2, 1, 4).reshape(rows, count)
    )


@triton.jit
def scaled_matmul(
    a, a_scales, b, b_scales, c, trips, a_type: tl.constexpr, b_type: tl.constexpr,
    count: tl.constexpr,
):  # fmt: skip
    """c = a @ b.T, with `count` scales of each row in a trip."""
    m: tl.constexpr = a.block_shape[0]
    n: tl.constexpr = b.block_shape[0]
    total = tl.zeros((m, n), tl.float32)
    for trip in range(trips):
        left, right = a.load([0, trip * a.block_shape[1]]), b.load([0, trip * b.block_shape[1]])
        left_scales = load_scales(a_scales, trip, m, count)
        right_scales = load_scales(b_scales, trip, n, count)
        total = tl.dot_scaled(left, left_scales, a_type, right.T, right_scales, b_type, total)
    tl.store(c + offsets(m, n, n), total)


@triton.jit
def softmax(x, y, columns: tl.constexpr):
    row = tl.program_id(0) * columns + tl.arange(0, columns)
    values = tl.load(x + row)
    weights = tl.exp(values - tl.max(values))
    tl.store(y + row, weights / tl.sum(weights))


@triton.jit
def matmul(a, b, c, k):
    row, column = tl.program_id(0) * c.block_shape[0], tl.program_id(1) * c.block_shape[1]
    total = tl.zeros(c.block_shape, tl.float32)
    for step in range(0, k, a.block_shape[1]):
        total = tl.dot(a.load([row, step]), b.load([step, column]), total)
    c.store([row, column], total)


@gluon.jit
def shared_tile(descriptor):
    return gl.allocate_shared_memory(descriptor.dtype, descriptor.block_shape, descriptor.layout)


@gluon.jit
def store_tile(target, row, tile):
    staged = shared_tile(target)
    staged.store(tile)
    hopper.fence_async_shared()
    tma.async_store(target, [row, 0], staged)
    tma.store_wait(0)


@gluon.jit
def through_tensor_memory(source, target):
    staged, done = shared_tile(source), mbarrier.allocate_mbarrier()
    mbarrier.init(done, count=1)
    mbarrier.expect(done, source.nbytes_per_cta)
    tma.async_load(source, [0, 0], done, staged)
    mbarrier.wait(done, 0)
    layout: gl.constexpr = blackwell.TensorMemoryLayout(source.block_shape, 1)
    cells = blackwell.allocate_tensor_memory(source.dtype, source.block_shape, layout)
    blackwell.tcgen05_copy(staged, cells)
    blackwell.tcgen05_commit(done)
    mbarrier.wait(done, 1, deps=[staged])
    store_tile(target, 0, cells.load())


@gluon.jit
def hopper_multicast_matmul(a, b, c, trips):
    """Each CTA has rows of its own, and all of them share b."""
    layout: gl.constexpr = gl.NVMMADistributedLayout(
        [3, 0], [4, 1], [16, 64, 16], c.layout.cga_layout
    )
    left, right, full = shared_tile(a), shared_tile(b), mbarrier.allocate_mbarrier()
    mbarrier.init(full, count=1)
    row, total = gl.program_id(0) * c.block_shape[0], gl.zeros(c.block_shape, gl.float32, layout)
    for trip in range(trips):
        mbarrier.expect(full, a.nbytes_per_cta + b.nbytes_per_cta)
        tma.async_load(a, [row, trip * a.block_shape[1]], full, left)
        tma.async_load(b, [trip * b.block_shape[0], 0], full, right, multicast=True)
        mbarrier.wait(full, trip & 1, deps=[left, right])
        total = hopper.warpgroup_mma(left, right, total)
        cluster.barrier()
    store_tile(c, row, total)


@gluon.jit
def produce(a, b, left, right, full, empty, row, trips):
    for trip in range(trips):
        slot, lap = trip % 2, trip // 2
        mbarrier.wait(empty.index(slot), lap & 1 ^ 1)
        landed = full.index(slot)
        mbarrier.expect(landed, a.nbytes_per_cta + b.nbytes_per_cta)
        tma.async_load(a, [row, trip * a.block_shape[1]], landed, left.index(slot), multicast=True)
        tma.async_load(b, [trip * b.block_shape[0], 0], landed, right.index(slot), multicast=True)


@gluon.jit
def consume(left, right, total, full, empty, done, trips):
    for trip in range(trips):
        slot, lap = trip % 2, trip // 2
        mbarrier.wait(full.index(slot), lap & 1)
        blackwell.tcgen05_mma(
            left.index(slot), right.index(slot), total, use_acc=trip > 0, multicast=True,
            mbarriers=[empty.index(slot)],
        )  # fmt: skip
    blackwell.tcgen05_commit(done)
    mbarrier.wait(done, 0)


@gluon.jit
def blackwell_cluster_matmul(a, b, c, trips, rows: gl.constexpr, pairs: gl.constexpr):
    """A ring of two slots between specialised warps. Each CTA has `rows` rows of the result."""
    left = gl.allocate_shared_memory(a.dtype, [2, a.block_shape[0], a.block_shape[1]], a.layout)
    right = gl.allocate_shared_memory(b.dtype, [2, b.block_shape[0], b.block_shape[1]], b.layout)
    layout: gl.constexpr = blackwell.TensorMemoryLayout(
        (rows, c.block_shape[1]), 1, c.layout.cga_layout, pairs
    )
    total = blackwell.allocate_tensor_memory(gl.float32, c.block_shape, layout)
    full, empty = mbarrier.allocate_mbarrier(2, pairs), mbarrier.allocate_mbarrier(2)
    done = mbarrier.allocate_mbarrier()
    readers: gl.constexpr = blackwell.tcgen05_mma_barrier_count(
        [left.index(0), right.index(0)], True, pairs
    )
    for slot in gl.static_range(2):
        mbarrier.init(full.index(slot), count=1)
        mbarrier.init(empty.index(slot), count=readers)
    mbarrier.init(done, count=1)
    row = gl.program_id(0) * c.block_shape[0]
    gl.warp_specialize(
        [
            (consume, (left, right, total, full, empty, done, trips)),
            (produce, (a, b, left, right, full, empty, row, trips)),
        ],
        [1],
    )
    store_tile(c, row, total.load())


@gluon.jit
def load_scale_chunks(scales, trip, landed, cells):
    staged = shared_tile(scales)
    tma.async_load(
        scales, [0, 0, trip * scales.block_shape[2], 0, 0], landed, staged, multicast=True
    )
    chunks = staged.reshape((scales.block_shape[1], scales.block_shape[2], 32, 4, 4))
    return chunks.permute((0, 3, 2, 1, 4)).reshape(cells.shape)


@gluon.jit
def scaled_pair_matmul(
    a, a_scales, b, b_scales, c, trips, a_type: gl.constexpr, b_type: gl.constexpr,
    count: gl.constexpr,
):  # fmt: skip
    """As `scaled_matmul`, for a CTA pair."""
    m: gl.constexpr = a.block_shape[0]
    n: gl.constexpr = b.block_shape[0]
    layout: gl.constexpr = blackwell.TensorMemoryLayout((128, n), 1, [[1, 0]], True)
    total = blackwell.allocate_tensor_memory(gl.float32, [m, n], layout)
    left_cells = blackwell.allocate_tensor_memory(
        a_scales.dtype, [m, count], blackwell.TensorMemoryScalesLayout([[1, 0]])
    )
    right_cells = blackwell.allocate_tensor_memory(
        b_scales.dtype, [n, count], blackwell.TensorMemoryScalesLayout([[0, 0]])
    )
    full, done = mbarrier.allocate_mbarrier(two_ctas=True), mbarrier.allocate_mbarrier()
    mbarrier.init(full, count=1)
    mbarrier.init(done, count=1)
    left, right = shared_tile(a), shared_tile(b)
    for trip in range(trips):
        operands: gl.constexpr = a.nbytes_per_cta + b.nbytes_per_cta
        mbarrier.expect(full, operands + a_scales.nbytes_per_cta + b_scales.nbytes_per_cta)
        tma.async_load(a, [0, trip * a.block_shape[1]], full, left)
        tma.async_load(b, [0, trip * b.block_shape[1]], full, right)
        left_scales = load_scale_chunks(a_scales, trip, full, left_cells)
        right_scales = load_scale_chunks(b_scales, trip, full, right_cells)
        mbarrier.wait(full, trip & 1)
        blackwell.tcgen05_copy(left_scales, left_cells)
        blackwell.tcgen05_copy(right_scales, right_cells)
        blackwell.tcgen05_mma_scaled(
            left, right.permute((1, 0)), total, left_cells, right_cells, a_type, b_type,
            use_acc=trip > 0,
        )  # fmt: skip
        blackwell.tcgen05_commit(done)
        mbarrier.wait(done, trip & 1, deps=[left, right, left_scales, right_scales])
    rows = gl.arange(0, m, gl.SliceLayout(1, total.get_reg_layout()))
    columns = gl.arange(0, n, gl.SliceLayout(0, total.get_reg_layout()))
    gl.store(c + rows[:, None] * n + columns[None, :], total.load())


@gluon.jit
def steal_work(visits, owners, cga_layout: gl.constexpr):
    """Counts each CTA's visits to each tile, and notes which cluster made them."""
    layout: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0], [[1]] * len(cga_layout))
    ctas = gl.arange(0, gl.num_ctas(), layout)
    answer = gl.allocate_shared_memory(
        gl.int64, [2], gl.SwizzledSharedLayout(1, 1, 1, [0], cga_layout)
    )
    answered = mbarrier.allocate_mbarrier()
    mbarrier.init(answered, count=1)
    x, y, phase, working = gl.program_id(0), gl.program_id(1), 0, True
    while working:
        tile = y * gl.num_programs(0) + x
        gl.atomic_add(visits + tile * gl.num_ctas() + ctas, 1, sem="relaxed")
        gl.store(owners + tile, gl.program_id(1) * gl.num_programs(0) + gl.program_id(0))
        mbarrier.expect(answered, 16)
        clc.try_cancel(answer, answered)
        mbarrier.wait(answered, phase)
        result = clc.load_result(answer)
        working, phase = result.is_canceled(), phase ^ 1
        if working:
            x, y = result.program_id(0), result.program_id(1)
        hopper.fence_async_shared()


@gluon.jit
def store_asynchronously(source, target):
    layout: gl.constexpr = gl.BlockedLayout([4], [32], [4], [0], [[1]])
    i = gl.arange(0, 1024, layout)
    tile = gl.allocate_shared_memory(
        gl.float32, [1024], gl.SwizzledSharedLayout(1, 1, 1, [0], [[1]])
    )
    landed = mbarrier.allocate_mbarrier()
    mbarrier.init(landed, count=1)
    mbarrier.expect(landed, 2048)
    hopper.async_store(tile, gl.load(source + i), landed)
    mbarrier.wait(landed, 0, deps=[tile])
    other: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0], [[1]])
    gl.store(target + gl.arange(0, 1024, other), tile.load(other))
