-- Writes a made-up anv log, and knows its right totals.
local SHADERS = 40

local function emit(run, time, name, payload)
  run.file:write(("%d,0,%d,intel_%s,%s\n"):format(run.frame, time, name, payload or ""))
end

local function mark(run, name, payload)
  run.now = run.now + math.random(200)
  emit(run, run.now, name, payload)
end

-- Work may begin while earlier work is still in the pipeline.
local function work(run, name, shader, form, ...)
  mark(run, "begin_" .. name)
  local start = math.max(run.now, run.reached)
  run.reached = start + math.random(20000)
  run.own[shader] = (run.own[shader] or 0) + run.reached - start
  emit(run, run.reached, "end_" .. name, form:format(...))
  run.now = math.max(run.now, run.reached - math.random(0, 30000))
end

local function hash()
  return ("0x%x"):format(math.random(SHADERS) * 0x9e3779b97f4a7c15)
end

local function pass(run)
  mark(run, "begin_cmd_buffer_annotation")
  local cs = hash()
  work(run, "compute", cs, "group_x=%d, group_y=8, group_z=1, cs_hash=%s, ", math.random(64), cs)
  mark(run, "begin_render_pass")
  for _ = 1, math.random(60) do
    local fs = hash()
    work(
      run,
      "draw_indexed",
      fs,
      "count=%d, vs_hash=%s, fs_hash=%s, ",
      3 * math.random(9000),
      hash(),
      fs
    )
  end
  mark(
    run,
    "end_render_pass",
    "command_buffer_handle=4096, width=1920, height=1080, att_count=1, msaa=1, "
  )
  mark(run, "end_cmd_buffer_annotation", "command_buffer_handle=4096, str=Opaque, ")
end

local function generate(path, bytes, seed)
  math.randomseed(seed)
  local file <close> = assert(io.open(path, "wb"))
  local run = { file = file, now = 1 << 42, reached = 0, frame = 0, own = {} }
  file:write "frame,batch,time_ns,event,\n"
  while file:seek() < bytes do
    mark(run, "begin_cmd_buffer")
    for _ = 1, 8 do
      pass(run)
    end
    mark(run, "end_cmd_buffer", "command_buffer_handle=4096, level=0, ")
    run.frame = run.frame + 1
  end
  return run
end

return {
  generate = generate,
  lutra = "intel-measure in -f out",
  reference = "utrace/reference/intel_measure.py in -f out",
  outputs = "out",
}
