-- What the slices of each program that writes Chrome's JSON mean. To change an entry, or add a program:
--   lutra new override formats/chrome/producers
--
-- Each condition is an expression on a slice's name, category, process, track, process_name, label and thread, and on
-- `is_collective`, which says whether the name holds a word of models/devices/communication.
-- Each of these programs closes its array of events, so a file of theirs that does not is cut short.
-- An entry applies to a file in which any slice fits its `sign`. A slice gets the first of its `roles` that fits:
--   sum, derived                   it repeats the time of other slices, so hot lists leave it out
--   compute, communication, copy   it is a device's work
--   task                           it is on a device, and `tasks` says whether it is work
--   wait                           it is on a device, but is not work
--   launch, operator               the host's call that starts some work, and the operator around that call
--   annotation, function           a range that the program has named, and a call of a Python function
--   step                           one step of a training run; the first number in its name is the step's

return {
  pytorch = {
    name = "PyTorch",
    sign = "category in {'cpu_op', 'Operator', 'user_annotation', 'kernel', 'cuda_runtime', 'mtia_ccp_events'} "
      .. "or category == 'Kernel' and process ~= '-1'",
    -- stylua: ignore
    roles = {
      { "sum", "category == 'Trace'" },
      { "derived", "category == 'gpu_user_annotation'" },
      { "wait", "category == 'cuda_sync'" },
      { "communication", "category in {'kernel', 'Kernel'} and is_collective" },
      { "compute", "category in {'kernel', 'Kernel'}" },
      { "communication", "category == 'mtia_ccp_events' and is_collective" },
      { "compute", "category == 'mtia_ccp_events'" },
      { "copy", "category in {'gpu_memcpy', 'gpu_memset', 'Memcpy', 'Memset'}" },
      { "launch", "category == 'Runtime' or ends(category, '_runtime') or ends(category, '_driver')" },
      { "step", "starts(name, 'ProfilerStep#')" },
      { "operator", "category in {'cpu_op', 'Operator'}" },
      { "annotation", "category == 'user_annotation'" },
      { "function", "category == 'python_function'" },
    },
    device = "process",
    -- The members of `args` that tie a kernel to its launch, and to its operator where the launch is missing.
    launch_id = { "correlation" },
    operator_id = { "External id", "external id" },
    -- Those that hold the sizes of an operator's inputs, and of a copy.
    shape = "Input Dims",
    bytes = "bytes",
    -- Those that describe a collective. Its size is the larger count of `elements`, times the width of its `type`.
    collective = {
      op = "Collective name",
      group = "Process Group Name",
      group_size = "Group size",
      elements = { "In msg nelems", "Out msg nelems" },
      type = "dtype",
      -- stylua: ignore
      widths = {
        Bool = 1, Byte = 1, Char = 1, Short = 2, Int = 4, Long = 8, UInt16 = 2, UInt32 = 4, UInt64 = 8,
        Half = 2, BFloat16 = 2, Float = 4, Double = 8, ComplexHalf = 4, ComplexFloat = 8, ComplexDouble = 16,
        Float8_e4m3fn = 1, Float8_e4m3fnuz = 1, Float8_e5m2 = 1, Float8_e5m2fnuz = 1, Float8_e8m0fnu = 1,
      },
    },
    -- The category of the arrows that lead from a forward operator to its backward one.
    backward_flows = "fwdbwd",
    -- The instants that tell how much memory is in use, and their members. `is_device` is a condition on `type`.
    memory = {
      name = "[memory]",
      device = "Device Id",
      type = "Device Type",
      is_device = "type ~= 0",
      allocated = "Total Allocated",
      reserved = "Total Reserved",
    },
  },

  ascend = {
    name = "Ascend",
    sign = "process_name == 'Ascend Hardware'",
    -- stylua: ignore
    roles = {
      { "derived", "process_name == 'Overlap Analysis'" },
      { "communication", "process_name in {'HCCL', 'Communication'} and contains(thread, 'Communication')" },
      { "derived", "process_name in {'HCCL', 'Communication'}" },
      { "step", "process_name == 'Ascend Hardware' and category == 'Iteration Time'" },
      { "derived", "process_name == 'Ascend Hardware' and starts(thread, 'Step Trace')" },
      { "task", "process_name == 'Ascend Hardware'" },
      { "launch", "process_name == 'CANN'" },
    },
    device = "match(label, '%d+')",
    -- The files around the trace give its rank, its memory, the groups of its collectives, and a device with no label.
    ascend_folder = true,
    launch_id = { "connection_id" },
    -- The category of the arrows that lead from an operator to the start of its work.
    origin_flows = "async_npu",
    tasks = {
      type = "Task Type",
      -- Ascend's own analysis marks when the device computes. Where a file has that, it decides for every task
      -- whose type fits none of the patterns in `never`. Otherwise the types in `compute` are the work.
      computing = "process_name == 'Overlap Analysis' and name == 'Computing'",
      never = {
        "WAIT",
        "Wait",
        "RECORD",
        "Record",
        "RESET",
        "Write",
        "WRITE",
        "DMA",
        "MEMCPY",
        "PLACE_HOLDER",
      },
      compute = { "AI_CORE", "AI_VECTOR_CORE", "AI_CPU", "MIX_AIC", "MIX_AIV", "DSA_SQE" },
    },
  },

  onnxruntime = {
    name = "ONNX Runtime",
    sign = "category == 'Session' and name in {'model_run', 'session_initialization'}"
      .. " or category == 'Kernel' and process == '-1'",
    -- stylua: ignore
    roles = {
      { "copy", "category == 'Kernel' and (starts(name, 'Memcpy') or starts(name, 'Memset'))" },
      { "communication", "category == 'Kernel' and is_collective" },
      { "compute", "category == 'Kernel'" },
      { "operator", "category == 'Node'" },
    },
    device = "'0'",
    -- The member of `args` that names the stream, where the track does not.
    stream = "stream",
  },

  clang = {
    name = "clang",
    sign = "name in {'ExecuteCompiler', 'Total ExecuteCompiler', 'Total Frontend', 'Total Backend'}",
    roles = { { "sum", "starts(name, 'Total ')" } },
    -- It writes a slice when that ends. So a child comes before its parent, and each async end follows its begin.
    writes_at_end = true,
  },

  bazel = {
    name = "Bazel",
    sign = "thread == 'Critical Path' or category == 'build phase marker'",
    roles = { { "derived", "category == 'critical path component'" } },
  },

  tensorflow = {
    name = "TensorFlow",
    sign = "category == 'Op' and ends(process_name, ' Compute')",
    roles = { { "derived", "contains(process_name, '/stream:all')" } },
  },
}
