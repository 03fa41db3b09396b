-- A recording's tracepoints, as the events of a kernel's ring buffer.
local attributes = require "lutra.formats.perf.attributes"
local events = require "lutra.formats.perf.events"
local fields = require "lutra.formats.perf.fields"
local file_of = require "lutra.formats.perf.file"
local losses_of = require "lutra.formats.perf.losses"
local lutra = require "lutra"
local tasks = require "lutra.formats.perf.tasks"

local tracepoints = {}

local WRITER = lutra.record { { "host_tid", "i32", at = 4 } }

---The samples that have a tracepoint's payload, each with the `host_tid` in that.
---@type lutra.TableOf
local with_payloads = lutra.cached(function(trace)
  local numbers, samples = {}, fields.samples(trace)
  for number, attribute in ipairs(file_of(trace).attributes) do
    if attribute.type == attributes.TRACEPOINT then
      table.insert(numbers, number)
    end
  end
  return samples
    :where("attribute in $numbers and time and #payload > 0", { numbers = numbers })
    :match("payload", WRITER)
end)

---In a container, the records have its own ids, and the payloads have the host's.
---@type lutra.TableOf
local host_ids = lutra.cached(function(trace)
  local ids =
    with_payloads(trace):where("tid > 0 and host_tid > 0"):group("tid", "host_tid = last(host_tid)")
  -- HarmonyOS has a real tid for idle, so a few ids may differ anywhere.
  if 2 * ids:value "count(tid ~= host_tid)" <= #ids then
    return ids:head(0)
  end
  return ids
end)

---@param trace lutra.Trace
---@param rows lutra.Table
---@param ... string # columns of threads' or processes' ids
---@return lutra.Table # with the host's ids, as far as they are known
function tracepoints.on_host(trace, rows, ...)
  local ids = host_ids(trace)
  if #ids == 0 then
    return rows
  end
  for _, column in ipairs { ... } do
    rows = rows
      :join(ids, column .. " = tid")
      :with({ [column] = "host_tid or " .. column })
      :drop "host_tid"
  end
  return rows
end

---A tracepoint's payload names its thread, even if that is ending or outside the container.
---@param trace lutra.Trace
---@param samples lutra.Table # with `is_tracepoint`
---@return lutra.Table # with the host's tid and pid
function tracepoints.with_writers(trace, samples)
  if #with_payloads(trace) == 0 then
    return samples
  end
  return tracepoints
    .on_host(trace, samples, "tid", "pid")
    :match("if is_tracepoint then payload end", WRITER)
    :with({ "pid = if pid > 0 or not (host_tid > 0) then pid end", "tid = host_tid or tid" })
    :drop "host_tid"
end

---ts, tid, pid, name: what the recording says of threads, the latest last.
---@type lutra.TableOf
tracepoints.threads = lutra.cached(function(trace)
  local ids = host_ids(trace)
  local sampled =
    fields.samples(trace):group({ "tid", "pid" }, "ts = first(ts)"):where "tid > 0 and pid > 0"
  local listed = sampled:concat(tasks.named(trace))
  -- A container's id that is not tied to the host's must not name the host's thread of that number.
  local foreign = with_payloads(trace):group("tid = host_tid"):anti_join(ids, "tid")
  if #ids > 0 then
    listed = listed:anti_join(foreign, "tid")
  end
  return tracepoints.on_host(trace, listed, "tid", "pid")
end)

---@param part? lutra.Cursor
---@return string?
local function text_of(part)
  return part and part.source:bytes(5, 200):match "^[^\0\n]+"
end

---@param file lutra.PerfFile
---@return integer? # how many CPUs were online
local function count_of_cpus(file)
  local part = file.features.cpus
  if part and #part.source >= 8 then
    return (("<I4"):unpack(part.source:bytes(5, 8)))
  end
end

---@param trace lutra.Trace
---@return lutra.RingFile
function tracepoints.read(trace)
  local file, tracing = file_of(trace), events.tracing(trace)
  local records = with_payloads(trace):select("ts", "cpu", "raw = payload")
  local capture, facts = { is_cut = file.is_cut }, {}
  if #records > 0 then
    capture.cpus = count_of_cpus(file)
  end
  local release = text_of(file.features.release)
  if release then
    facts[1] = { "system", release }
  end
  return {
    endian = "little",
    word = tracing.word,
    records = records,
    losses = losses_of(trace),
    buffers = { "" },
    formats = tracing.formats,
    symbols = function()
      return tracing.symbols
    end,
    strings = function()
      return tracing.strings
    end,
    threads = tracepoints.threads(trace):group("tid", { "pid = last(pid)", "name = last(name)" }),
    capture = capture,
    facts = facts,
    architecture = text_of(file.features.architecture),
  }
end

return tracepoints
