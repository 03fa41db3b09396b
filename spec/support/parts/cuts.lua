-- Makes parts of a whole capture, as a full disk, a crash, a ring buffer or a choice of CPUs would, and disguises of
-- it. Each format lists its ways. A way gets the capture's path, and gives that of the part. Its second result says
-- whether the part shows that it is one, so that lutra must not call it sound.
local host = require "spec.support.host"
local htrace = require "spec.support.htrace"
local lfs = require "lfs"
local lutra = require "lutra"
local read_header = require "lutra.formats.tracedat.versions"

local PAGE = 4096

local function somewhere(bytes)
  return math.random(#bytes * 3 // 10, #bytes * 9 // 10)
end

local function changing(change)
  return function(path)
    local bytes, is_evident = change(host.read(path), path)
    return host.file(bytes), is_evident
  end
end

local function zeroed(bytes, first)
  return bytes:sub(1, first - 1)
    .. ("\0"):rep(math.min(PAGE, #bytes - first + 1))
    .. bytes:sub(first + PAGE)
end

local function zero_page(bytes)
  return zeroed(bytes, somewhere(bytes) // PAGE * PAGE + 1), true
end

local function cut_tail(bytes)
  return bytes:sub(1, somewhere(bytes))
end

local function cut_lines(bytes)
  return bytes:sub(1, bytes:find("\n", somewhere(bytes)))
end

local function cut_head(bytes)
  return bytes:sub(bytes:find("\n", #bytes - somewhere(bytes)) + 1)
end

-- At least one of the CPUs that switch stays, and at least one goes.
local function some_cpus(path)
  local cpus, is_dropped =
    lutra.open(path).switches:group("cpu", "n = count()"):sort("-n"):values "cpu", {}
  local kept = table.remove(cpus, math.random(math.min(#cpus, 3)))
  for index, cpu in ipairs(cpus) do
    is_dropped[cpu] = index == 1 or math.random(2) == 1
  end
  is_dropped[kept] = false
  return is_dropped
end

local function has_wakeups(path)
  return #lutra.open(path).wakeups > 0
end

local function without_lines(bytes, goes)
  return (
    bytes:gsub("()([^\n]*\n)", function(position, line)
      local cpu = tonumber(line:match " %[(%d%d%d)%] ")
      return cpu and goes(cpu, position) and "" or line
    end)
  )
end

-- Each CPU's events start or end at another place.
local function ragged(is_outside)
  return changing(function(bytes)
    local edges = setmetatable({}, {
      __index = function(edges, cpu)
        edges[cpu] = somewhere(bytes)
        return edges[cpu]
      end,
    })
    return without_lines(bytes, function(cpu, position)
      return is_outside(position, edges[cpu], #bytes)
    end)
  end)
end

local cuts = {}

cuts.ftrace = {
  ["cut tail"] = changing(cut_tail),
  ["cut head"] = changing(cut_head),
  ["zeroed page"] = changing(zero_page),
  ["dropped CPUs"] = changing(function(bytes, path)
    local is_dropped = some_cpus(path)
    return without_lines(bytes, function(cpu)
      return is_dropped[cpu]
    end),
      has_wakeups(path)
  end),
  -- A hole that has one thread on the CPU at both ends may leave no mark at all.
  ["a hole in a CPU"] = changing(function(bytes, path)
    local switches =
      lutra.open(path).switches:select("cpu", "prev_tid", "next_tid", "place = offset(raw) + 1")
    local own = switches:where("cpu == $cpu", switches:record(math.random(#switches)))
    local first = own:record(math.random(#own // 2))
    local last = own:tail(#own // 3):where("prev_tid ~= $next_tid", first):record()
    return without_lines(bytes, function(cpu, position)
      return cpu == first.cpu and position > first.place and position < last.place
    end),
      true
  end),
  ["CPUs that end early"] = ragged(function(position, edge)
    return position > edge
  end),
  ["CPUs that start late"] = ragged(function(position, edge, size)
    return position < size - edge
  end),
}

-- If every wake-up is recorded on the CPU that it is for, nothing shows that other CPUs' events are missing.
cuts.ftrace_in_order = {
  ["cut tail"] = cuts.ftrace["cut tail"],
  ["cut head"] = cuts.ftrace["cut head"],
  ["zeroed page"] = cuts.ftrace["zeroed page"],
}

-- The offset of each event's page, by its CPU. A compressed capture has none.
local function pages_of(path)
  return lutra.open(path).events:group({ "cpu", "page = offset(raw) // 4096 * 4096" })
end

cuts.tracedat = {
  ["cut tail"] = changing(function(bytes, path)
    local pages = pages_of(path):sort "page"
    return bytes:sub(1, pages:get("page", math.random(#pages // 3, #pages)) + 100), true
  end),
  ["zeroed page"] = changing(function(bytes, path)
    local pages = pages_of(path)
    return zeroed(bytes, pages:get("page", math.random(#pages)) + 1), true
  end),
  -- Both versions list each CPU's data as an offset and a size, of 64 bits each.
  ["dropped CPUs"] = changing(function(bytes, path)
    local is_dropped = some_cpus(path)
    for _, data in ipairs(read_header(lutra.open(path)).buffers[1]) do
      local place = assert(bytes:find(("<I8I8"):pack(data.offset, data.size), 1, true))
      if is_dropped[data.cpu] then
        bytes = bytes:sub(1, place + 7) .. ("\0"):rep(8) .. bytes:sub(place + 16)
      end
    end
    return bytes, has_wakeups(path)
  end),
}

cuts.compressed_tracedat = { ["dropped CPUs"] = cuts.tracedat["dropped CPUs"] }

local function segments_of(bytes)
  local segments, at = {}, 13
  while at <= #bytes do
    local kind, size = ("<BxxxI4"):unpack(bytes, at)
    table.insert(segments, { kind = kind, first = at, last = at + 7 + size })
    at = at + 8 + size
  end
  return segments
end

local function random_page(bytes)
  local pages = {}
  for _, segment in ipairs(segments_of(bytes)) do
    for first = segment.first + 8, segment.kind >= 4 and segment.kind < 30 and segment.last or 0, PAGE do
      table.insert(pages, first)
    end
  end
  return pages[math.random(#pages // 3, #pages)]
end

cuts.hitrace = {
  ["cut tail"] = changing(function(bytes)
    return bytes:sub(1, random_page(bytes) + 100), true
  end),
  ["zeroed page"] = changing(function(bytes)
    return zeroed(bytes, random_page(bytes)), true
  end),
  -- A page of HongMeng's has its CPU in its 17th byte, and all are in one segment.
  ["dropped CPUs"] = changing(function(bytes, path)
    local is_dropped, parts, is_linux = some_cpus(path), { bytes:sub(1, 12) }, bytes:byte(3) == 0
    for _, segment in ipairs(segments_of(bytes)) do
      local body = bytes:sub(segment.first + 8, segment.last)
      if segment.kind >= 4 and segment.kind < 30 then
        local pages = {}
        for first = 1, #body, PAGE do
          local cpu = is_linux and segment.kind - 4 or body:byte(first + 16)
          pages[#pages + 1] = not is_dropped[cpu] and body:sub(first, first + PAGE - 1) or nil
        end
        body = table.concat(pages)
      end
      table.insert(parts, bytes:sub(segment.first, segment.first + 3) .. ("<s4"):pack(body))
    end
    return table.concat(parts), has_wakeups(path)
  end),
}

local PACKET = lutra.protobuf {
  { "bundle", "bytes", "1.1" },
  { "cpu", "int", "1.1.1" },
  { "event", "bytes", "1.11" },
}

local function packets_where(condition)
  return changing(function(bytes, path)
    local values = { place = somewhere(bytes), size = #bytes }
    values.dropped = condition:find "dropped" and some_cpus(path) or {}
    return table.concat(lutra.source(path):match(PACKET):where(condition, values):values "raw")
  end)
end

cuts.track_events = {
  ["cut tail"] = changing(cut_tail),
  ["zeroed page"] = changing(zero_page),
  ["cut between packets"] = packets_where "offset(raw) < $place",
}

cuts.perfetto = {
  ["cut head"] = packets_where "not bundle or offset(raw) > $size - $place",
  ["dropped CPUs"] = packets_where "not (bundle and $dropped[cpu or 0])",
}
for name, way in pairs(cuts.track_events) do
  cuts.perfetto[name] = way
end

local PERF_RECORD = lutra.record {
  size = "size",
  { "type", "u32", at = 0 },
  { "size", "u16", at = 6 },
  { "cpu", "u32", at = 40 },
}

cuts.perf = {
  ["cut tail"] = changing(function(bytes)
    return bytes:sub(1, somewhere(bytes) | 1), true
  end),
  ["zeroed page"] = changing(zero_page),
  ["dropped CPUs"] = changing(function(bytes, path)
    local start = lutra.open(path).events:value "min(offset(raw))" - (8 + 6 * 8 + 3 * 8 + 4) -- of the first sample
    local records = lutra.source_of(bytes:sub(start + 1)):match(PERF_RECORD)
    local kept = records:where("not $dropped[cpu]", { dropped = some_cpus(path) })
    return bytes:sub(1, start) .. table.concat(kept:values "raw"), has_wakeups(path)
  end),
}

local FRAME = lutra.record { size = "length + 4", { "length", "u32", at = 0 } }
local BUNDLE = lutra.protobuf { { "bundle", "bytes", "3.2" }, { "cpu", "int", "3.2.1" } }

cuts.hiprofiler_markers = {
  ["cut tail"] = changing(function(bytes)
    return cut_tail(bytes), true
  end),
  ["zeroed page"] = changing(zero_page),
  ["never finished"] = changing(function(bytes)
    return bytes:sub(1, 8) .. ("<i8"):pack(1024) .. cut_tail(bytes):sub(17), true
  end),
}

cuts.htrace = {
  ["dropped CPUs"] = changing(function(_, path)
    local messages = lutra.source(path):sub(1025):match(FRAME):with "body = sub(raw, 5)"
    local kept = messages
      :match("body", BUNDLE)
      :where("not (bundle and $dropped[cpu or 0])", { dropped = some_cpus(path) })
    return htrace.section(table.concat(kept:values "raw")), has_wakeups(path)
  end),
}
for name, way in pairs(cuts.hiprofiler_markers) do
  cuts.htrace[name] = way
end

-- Changes one of a folder's larger files whose paths fit the pattern, in a copy.
local function in_folder(pattern, change)
  return function(path)
    local copy, files, largest = host.folder() .. "/part", {}, 0
    assert(os.execute(("cp -r %s %s && chmod -R u+w %s"):format(host.quote(path), copy, copy)))
    for _, file in ipairs(lutra.files(copy)) do
      largest = file:find(pattern) and math.max(largest, lfs.attributes(file, "size")) or largest
    end
    for _, file in ipairs(lutra.files(copy)) do
      files[#files + 1] = file:find(pattern) and 4 * lfs.attributes(file, "size") > largest and file
        or nil
    end
    local file = files[math.random(#files)]
    local bytes, is_evident = change(lutra.source(file):bytes())
    assert(bytes and host.write(file, bytes) or os.remove(file))
    return copy, is_evident
  end
end

local function drop() end

-- A packet may end in padding, so zeros or a cut there need not show.
local STREAM = "_%d+$"
cuts.ctf = {
  ["dropped stream"] = in_folder(STREAM, drop),
  ["cut stream"] = in_folder(STREAM, cut_tail),
  ["zeroed page"] = in_folder(STREAM, function(bytes)
    return (zero_page(bytes))
  end),
}

-- With no index and no wake-ups, nothing shows that a stream is missing.
cuts.ctf_unindexed =
  { ["cut stream"] = cuts.ctf["cut stream"], ["zeroed page"] = cuts.ctf["zeroed page"] }

local LOG = "hwts.*slice_%d+"
cuts.ascend = {
  ["dropped file"] = in_folder(LOG, drop),
  ["cut file"] = in_folder(LOG, cut_tail),
  ["zeroed page"] = in_folder(LOG, zero_page),
}

-- A page that is cut or zeroed may be of a table that is not read.
cuts.ascend_database = {
  ["cut database"] = in_folder("profiler_%d+%.db$", function(bytes)
    return cut_tail(bytes), true
  end),
  ["zeroed page"] = in_folder("profiler_%d+%.db$", function(bytes)
    return (zero_page(bytes))
  end),
}

cuts.ascend_summaries = {
  ["cut kernels"] = in_folder("kernel_details%.csv$", function(bytes)
    return cut_tail(bytes), true
  end),
  ["kernels cut between lines"] = in_folder("kernel_details%.csv$", function(bytes)
    return cut_lines(bytes), true
  end),
  ["dropped kernels"] = in_folder("kernel_details%.csv$", drop),
  ["cut collectives"] = in_folder("communication%.json$", function(bytes)
    return cut_tail(bytes), true
  end),
}

cuts.chrome = {
  ["cut tail"] = changing(function(bytes)
    return cut_tail(bytes), true
  end),
  ["cut between events"] = changing(function(bytes)
    return bytes:sub(1, (bytes:find('}%s*,%s*{%s*"', somewhere(bytes)))), true
  end),
  ["zeroed page"] = changing(zero_page),
}

-- A page of zeros may be of a table that is not read.
cuts.sqlite = {
  ["cut tail"] = changing(function(bytes)
    return cut_tail(bytes), true
  end),
  ["zeroed page"] = changing(function(bytes)
    return (zero_page(bytes))
  end),
}

cuts.lines = {
  ["cut tail"] = changing(cut_tail),
  ["cut between lines"] = changing(cut_lines),
  ["zeroed page"] = changing(zero_page),
}

-- Its definitions take the first page, and every rank ends with MPI_Finalize.
cuts.paje = {
  ["cut tail"] = changing(function(bytes)
    return cut_tail(bytes), true
  end),
  ["cut between lines"] = changing(function(bytes)
    return cut_lines(bytes), true
  end),
  ["zeroed page"] = changing(function(bytes)
    return zeroed(bytes, math.max(somewhere(bytes) // PAGE, 1) * PAGE + 1), true
  end),
}

return cuts
