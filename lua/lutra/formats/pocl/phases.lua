-- What PoCL's tracepoints and statuses mean, for LTTng and PoCL's own log alike. To change an entry:
--   lutra new override formats/pocl/phases
return {
  -- What each phase of a command is called in viewers and reports.
  names = { queued = "queued", submitted = "submitted", running = "running", complete = "complete" },

  -- For each kind of tracepoint, the phase that each status starts. `other` is for any other from 0 up.
  -- PoCL's log has words for OpenCL's four statuses; any other word of it may be a key too.
  statuses = {
    command = {
      [3] = "queued",
      [2] = "submitted",
      [1] = "running",
      [0] = "complete",
      other = "queued",
    },
    send = { [0] = "begin", [1] = "end" },
    receive = { [0] = "begin", [1] = "step", [2] = "end" },
    enqueue = { [1] = "begin", [2] = "begin", [3] = "end", other = "end" },
  },

  tracepoints = {
    -- The client's commands fire once for each status.
    ["pocl_trace:ndrange_kernel"] = "command",
    ["pocl_trace:read_buffer"] = "command",
    ["pocl_trace:write_buffer"] = "command",
    ["pocl_trace:fill_buffer"] = "command",
    ["pocl_trace:copy_buffer"] = "command",
    ["pocl_trace:map_buffer"] = "command",
    ["pocl_trace:read_buffer_rect"] = "command",
    ["pocl_trace:write_buffer_rect"] = "command",
    ["pocl_trace:copy_buffer_rect"] = "command",
    ["pocl_trace:read_image_rect"] = "command",
    ["pocl_trace:write_image_rect"] = "command",
    ["pocl_trace:copy_image_rect"] = "command",
    ["pocl_trace:fill_image"] = "command",
    ["pocl_trace:map_image"] = "command",
    ["pocl_trace:copy_image2buf"] = "command",
    ["pocl_trace:copy_buf2image"] = "command",
    ["pocl_trace:unmap_memobj"] = "command",
    ["pocl_trace:migrate_mem_obj"] = "command", -- 7.0 on
    ["pocl_trace:map"] = "command", -- before 1.8
    ["pocl_trace:command"] = "command", -- before 1.8

    -- Its objects.
    ["pocl_trace:create_queue"] = "create",
    ["pocl_trace:create_buffer"] = "create",
    ["pocl_trace:create_program"] = "create",
    ["pocl_trace:create_kernel"] = "create",
    ["pocl_trace:create_image"] = "create",
    ["pocl_trace:create_sampler"] = "create",
    ["pocl_trace:create_command_buffer"] = "create",
    ["pocl_trace:free_queue"] = "free",
    ["pocl_trace:free_buffer"] = "free",
    ["pocl_trace:free_program"] = "free",
    ["pocl_trace:free_kernel"] = "free",
    ["pocl_trace:free_image"] = "free",
    ["pocl_trace:free_sampler"] = "free",
    ["pocl_trace:free_command_buffer"] = "free",
    ["pocl_trace:build_program"] = "build", -- at the start, and again on success

    -- Its messages to a server.
    ["pocl_trace:msg_sent"] = "send",
    ["pocl_trace:msg_received"] = "receive",

    -- The server's side of those.
    ["pocld_trace:msg_received"] = "request",
    ["pocld_trace:msg_sent"] = "reply",

    -- The server's commands bracket only the call that enqueues the work, not the work.
    ["pocld_trace:ndrange_kernel"] = "enqueue",
    ["pocld_trace:ndrange_setup"] = "enqueue",
    ["pocld_trace:read_buffer"] = "enqueue",
    ["pocld_trace:write_buffer"] = "enqueue",
    ["pocld_trace:fill_buffer"] = "enqueue",
    ["pocld_trace:copy_buffer"] = "enqueue",
    ["pocld_trace:read_buffer_rect"] = "enqueue",
    ["pocld_trace:write_buffer_rect"] = "enqueue",
    ["pocld_trace:copy_buffer_rect"] = "enqueue",
    ["pocld_trace:read_image_rect"] = "enqueue",
    ["pocld_trace:write_image_rect"] = "enqueue",
    ["pocld_trace:copy_image_rect"] = "enqueue",
    ["pocld_trace:fill_image"] = "enqueue",

    -- The server's objects fire before the work and after it.
    ["pocld_trace:create_queue"] = "server_create",
    ["pocld_trace:create_buffer"] = "server_create",
    ["pocld_trace:create_kernel"] = "server_create",
    ["pocld_trace:create_image"] = "server_create",
    ["pocld_trace:create_sampler"] = "server_create",
    ["pocld_trace:create_cmdbuf"] = "server_create",
    ["pocld_trace:free_queue"] = "server_free",
    ["pocld_trace:free_buffer"] = "server_free",
    ["pocld_trace:free_program"] = "server_free",
    ["pocld_trace:free_kernel"] = "server_free",
    ["pocld_trace:free_image"] = "server_free",
    ["pocld_trace:free_sampler"] = "server_free",
    ["pocld_trace:free_cmdbuf"] = "server_free",
    ["pocld_trace:build_program"] = "server_build",
  },

  -- The keys that may hold an object's id.
  object_keys = {
    "queue_id",
    "buffer_id",
    "program_id",
    "kernel_id",
    "image_id",
    "sampler_id",
    "cmdbuf_id",
  },
}
