-- How each driver names the two ends of a range, and what its ranges are. To add a driver or a range:
--   lutra new override formats/utrace/drivers
--
-- The lists hold Lua patterns for what follows the prefix. Of drivers that share a prefix, the first
-- to list a range decides; one that none lists is not counted as busy, and is warned of
-- unless it lies inside work.
--   work      is counted as busy, unless it is inside a pass that is itself work
--   wrappers  hold other ranges
--   others    are known, and are not work
--   instants  look like begins, and have no end
-- Besides, `frame`, `buffer`, `pass` and `label` say which ranges are those, and
-- `opening_arguments` that a begin may have arguments too.
local drivers = {
  {
    key = "intel",
    name = "Intel anv and iris",
    opens = "intel_begin_",
    closes = "intel_end_",
    work = { "draw.*", "compute.*", "rays", "blorp" },
    wrappers = {
      "frame",
      "cmd_buffer",
      "batch",
      "render_pass",
      ".*_annotation",
      "trace_copy.*",
      "query_clear_blorp",
      "xfb",
      "as_.*",
    },
    others = { "stall", "barrier", "generate_.*", "query_.*", "write_buffer_marker" },
    frame = { "frame" },
    buffer = { "cmd_buffer" },
    pass = { "render_pass" },
    label = { "cmd_buffer_annotation", "queue_annotation" },
  },
  {
    key = "radeonsi",
    name = "radeonsi",
    opens = "si_begin_",
    closes = "si_end_",
    work = { "draw", "compute" },
  },
  {
    key = "radv",
    name = "RADV",
    opens = "radv_begin_",
    closes = "radv_end_",
    opening_arguments = true,
    -- Vulkan's commands, and what beginning and ending a pass do. Other names in lower case are steps inside those.
    work = { "%u.*", "clear_rendering", "resolve_rendering" },
    wrappers = { "cmd_buffer", "rendering", "secondary", "ExecuteCommands" },
    buffer = { "cmd_buffer" },
    pass = { "rendering" },
  },
  {
    key = "turnip",
    name = "Turnip",
    opens = "start_",
    closes = "end_",
    opening_arguments = true,
    work = {
      "render_pass",
      "compute.*",
      "blit.*",
      "copy_.*",
      "clear_.*_image",
      "fill_buffer",
      "update_buffer",
      "resolve_image",
    },
    wrappers = { "cmd_buffer", ".*_annotation.*" },
    buffer = { "cmd_buffer" },
    pass = { "render_pass" },
    label = { ".*_annotation.*" },
  },
  {
    key = "freedreno",
    name = "freedreno",
    opens = "start_",
    closes = "end_",
    opening_arguments = true,
    work = { "render_pass", "compute", "blit" },
    instants = { "tile" },
    pass = { "render_pass" },
  },
  {
    key = "v3dv",
    name = "v3dv",
    opens = "begin_",
    closes = "end_",
    work = { "job_.*" },
    wrappers = { "cmdbuf" },
    buffer = { "cmdbuf" },
  },
  {
    key = "panvk",
    name = "panvk",
    opens = "begin_",
    closes = "end_",
    work = { "render", "dispatch.*" },
    wrappers = { "cmdbuf", "meta" },
    buffer = { "cmdbuf" },
    pass = { "render" },
  },
}

-- Each can also be reached by its key, as `drivers.intel`. One that has only a key comes before the list.
for _, driver in ipairs(drivers) do
  drivers[driver.key] = driver
end

return drivers
