-- Which of the kernel's events, and which of their fields, feed the models. It serves ftrace text, trace.dat,
-- hitrace, .htrace, Perfetto and LTTng alike. To add your kernel's own name for an event or a field:
--   lutra new override formats/recorded/fields
--
-- Each entry lists its `events`, and for each column the fields that may hold it. The first that an event has
-- counts. In CTF, an event's name may start with its `subsystem`. The kernel says `pid` for a thread's id, and
-- LTTng says `tid`.
return {
  switch = {
    events = { "sched_switch" },
    subsystem = "sched",
    prev_comm = { "prev_comm", "pname" },
    prev_tid = { "prev_pid", "prev_tid" },
    prev_prio = { "prev_prio", "pprio" },
    prev_state = { "prev_state", "pstate" },
    next_comm = { "next_comm", "nname" },
    next_tid = { "next_pid", "next_tid" },
    next_prio = { "next_prio", "nprio" },
  },
  wakeup = {
    events = { "sched_waking", "sched_wakeup", "sched_wakeup_new" },
    subsystem = "sched",
    woken_comm = { "comm", "pname" },
    woken = { "pid", "tid" },
    prio = { "prio" },
    target_cpu = { "target_cpu" },
  },
  blocked_reason = {
    events = { "sched_blocked_reason" },
    subsystem = "sched",
    blocked = { "pid", "tid" },
    io_wait = { "io_wait", "iowait" },
    caller = { "func_name" },
    caller_address = { "caller" },
  },
  migration = {
    events = { "sched_migrate_task" },
    subsystem = "sched",
    moved = { "pid", "tid" },
    from_cpu = { "orig_cpu" },
    to_cpu = { "dest_cpu" },
  },
  power = {
    events = { "cpu_frequency", "cpu_idle" },
    subsystem = "power",
    value = { "state" },
    about = { "cpu_id" },
  },

  -- Counters of memory, clocks and GPUs.
  rss = {
    events = { "rss_stat", "rss_stat_throttled" },
    subsystem = "kmem",
    member = { "member", "type" },
    size = { "size" },
    is_current = { "curr" },
    mm = { "mm_id" },
  },
  oom_score = {
    events = { "oom_score_adj_update" },
    subsystem = "oom",
    about = { "pid" },
    value = { "oom_score_adj" },
  },
  clock_rate = {
    events = { "clock_set_rate" },
    subsystem = "power",
    clock = { "name" },
    value = { "state" },
  },
  gpu_frequency = {
    events = { "gpu_frequency" },
    subsystem = "power",
    gpu = { "gpu_id" },
    value = { "state" },
  },
  gpu_memory = {
    events = { "gpu_mem_total" },
    subsystem = "gpu_mem",
    gpu = { "gpu_id" },
    about = { "pid" },
    size = { "size" },
  },

  -- The lives of threads.
  new_thread = {
    events = { "task_newtask", "sched_process_fork" },
    subsystem = "sched",
    child = { "child_tid", "child_pid", "pid" },
    child_comm = { "child_comm", "comm" },
    clone_flags = { "clone_flags" },
  },
  rename = {
    events = { "task_rename" },
    subsystem = "task",
    renamed = { "pid" },
    new_comm = { "newcomm" },
  },
  -- Only LTTng tells a thread's process, and the ids that it has in a container.
  membership = {
    events = {
      "lttng_statedump_process_state",
      "lttng_statedump_process_pid_ns",
      "sched_process_fork",
    },
    member = { "tid", "child_tid" },
    process = { "pid", "child_pid" },
    parent = { "parent_tid" },
    parent_process = { "parent_pid" },
    inner_tid = { "vtid" },
    inner_pid = { "vpid" },
  },

  -- Interrupts. Timers and calls between CPUs count only for telling who woke a thread.
  irq_entry = {
    events = { "irq_handler_entry" },
    subsystem = "irq",
    irq = { "irq" },
    handler = { "name" },
  },
  irq_exit = { events = { "irq_handler_exit" }, subsystem = "irq", irq = { "irq" } },
  softirq_entry = { events = { "softirq_entry" }, subsystem = "irq", irq = { "vec" } },
  softirq_exit = { events = { "softirq_exit" }, subsystem = "irq", irq = { "vec" } },
  timer_entry = { events = { "hrtimer_expire_entry" }, subsystem = "timer" },
  timer_exit = { events = { "hrtimer_expire_exit" }, subsystem = "timer" },
  vector_entry = {
    events = {
      "local_timer_entry",
      "reschedule_entry",
      "call_function_entry",
      "call_function_single_entry",
      "irq_work_entry",
    },
    subsystem = "x86_irq_vectors",
    irq = { "vector" },
  },
  vector_exit = {
    events = {
      "local_timer_exit",
      "reschedule_exit",
      "call_function_exit",
      "call_function_single_exit",
      "irq_work_exit",
    },
    subsystem = "x86_irq_vectors",
    irq = { "vector" },
  },

  binder_send = {
    events = { "binder_transaction" },
    subsystem = "binder",
    id = { "transaction", "debug_id" },
    reply = { "reply" },
    call_flags = { "flags" },
    code = { "code" },
  },
  binder_receive = {
    events = { "binder_transaction_received" },
    subsystem = "binder",
    id = { "transaction", "debug_id" },
  },

  block_issue = {
    events = { "block_rq_issue" },
    subsystem = "block",
    device = { "dev" },
    sector = { "sector" },
    sectors = { "nr_sector" },
    operation = { "rwbs" },
    issuer = { "tid" },
  },
  block_requeue = {
    events = { "block_rq_requeue" },
    subsystem = "block",
    device = { "dev" },
    sector = { "sector" },
  },
  block_complete = {
    events = { "block_rq_complete" },
    subsystem = "block",
    device = { "dev" },
    sector = { "sector" },
    error = { "error", "errors" },
  },

  -- An event whose name has one of the `prefixes` is of the system call that the rest of its name tells.
  syscall_entry = {
    events = { "sys_enter" },
    prefixes = { "sys_enter_", "syscall_entry_", "compat_syscall_entry_" },
    number = { "id" },
  },
  syscall_exit = {
    events = { "sys_exit", "exit_syscall" },
    prefixes = { "sys_exit_", "syscall_exit_", "compat_syscall_exit_" },
    result = { "ret" },
  },

  -- The tracer function_graph, in binary captures.
  function_entry = {
    events = { "funcgraph_entry" },
    caller_address = { "func" },
    caller = { "func_name" },
    depth = { "depth" },
  },
  function_exit = {
    events = { "funcgraph_exit" },
    caller_address = { "func" },
    caller = { "func_name" },
    depth = { "depth" },
  },

  -- A program writes a marker's `text`. A driver writes its parts: the code of its `letter`, or whether it
  -- `begins` a slice, or `bits` that stand for a begin (1), an end (2) or a counter (4).
  marker = {
    events = {
      "print",
      "tracing_mark_write",
      "0",
      "zero",
      "dpu_tracing_mark_write",
      "g2d_tracing_mark_write",
      "lwis_tracing_mark_write",
      "mali_tracing_mark_write",
      "samsung_tracing_mark_write",
      "sde_tracing_mark_write",
    },
    text = { "buf", "buffer" },
    letter = { "type", "trace_type" },
    begins = { "start", "trace_begin" },
    bits = { "flag" },
    owner = { "pid" },
    label = { "name", "trace_name", "func_name" },
    value = { "value" },
  },
}
