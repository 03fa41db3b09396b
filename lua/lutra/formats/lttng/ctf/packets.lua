-- Finding the packets in a session's files, and putting each stream's in order.
local lutra = require "lutra"
local missing = require "lutra.formats.lttng.ctf.missing"
local decoders = require "lutra.formats.lttng.ctf.decoders"

-- After so many damaged places in one file, the rest of it is left out.
local MOST_RESUMES = 1000

---A file from some packet on.
---@alias lutra.CtfRest { file: integer, origin: integer }

---@alias lutra.CtfSkipped { file: lutra.CtfFile, start: integer, stop: integer }

---What is known of the damage so far.
---@class lutra.CtfDamage
---@field limits table<integer, integer> # by the origin of a packet inside which another starts: where that one does
---@field skipped lutra.CtfSkipped[] # bytes that are in no packet

---@param session lutra.CtfSession
---@param steps lutra.Steps
---@param rests lutra.CtfRest[]
---@return lutra.Table # their packets, with `origin`, `file` and the `stop` of that
---@return lutra.Table # those whose last packet may not be whole, with its `last` origin and size, and the `fault_at`
local function hop(session, steps, rests)
  local ranges = lutra.builder { "file:int", "origin:int", "stop:int", "routine:int" }
  for _, rest in ipairs(rests) do
    local file = session.files[rest.file]
    ranges:add(rest.file, rest.origin, file.stop, file.layout.number)
  end
  local packets, ends = session.source:walk(steps, ranges:finish():with "to = 8 * (stop - origin)")
  packets = packets:beside(ends:select("file", "stop"):pick(packets, "stretch")):with {
    "origin = position(raw)",
    "size = size or content",
  }
  local lasts = packets:group("stretch", { "last = last(origin)", "last_size = last(size) // 8" })
  local doubtful =
    ends:with("stretch = row()"):join(lasts, "stretch"):where "fault or last + last_size > stop"
  return packets:drop "stretch", doubtful
end

---Bytes may be missing from the packet before a fault, so the search for the next one starts inside that.
---@param session lutra.CtfSession
---@param ending { file: integer, origin: integer, last?: integer, fault_at?: integer } # a doubtful row of `hop`
---@param damage lutra.CtfDamage
---@param may_resume boolean
---@return lutra.CtfRest?
local function after_damage(session, ending, damage, may_resume)
  local file = session.files[ending.file]
  local signature, from = file.layout.packet.signature, (ending.last or ending.origin) + 1
  local found
  if may_resume and signature ~= "" then
    found = session.source:sub(from + 1, file.stop):find(signature)
  end
  local next_packet, start = file.stop, file.stop -- the damage lies from `start` to `next_packet`
  if found then
    next_packet = from + found - 1
  end
  if ending.fault_at then
    start = ending.origin + ending.fault_at // 8
  end
  if next_packet < start then
    damage.limits[ending.last] = next_packet
  elseif next_packet > start then
    table.insert(damage.skipped, { file = file, start = start, stop = next_packet })
  end
  if found then
    return { file = ending.file, origin = next_packet }
  end
end

---@param session lutra.CtfSession
---@return lutra.Table
---@return lutra.CtfDamage
local function find_all(session)
  local spec, rests = { columns = decoders.PACKET_COLUMNS }, {}
  for index, layout in ipairs(session.layouts) do
    spec[index] = layout.packet.steps
  end
  for index, file in ipairs(session.files) do
    rests[index] = { file = index, origin = file.start }
  end
  local steps, damage, parts = lutra.steps(spec), { limits = {}, skipped = {} }, {}
  repeat
    local packets, doubtful = hop(session, steps, rests)
    table.insert(parts, packets)
    rests = {}
    for _, ending in ipairs(doubtful:records()) do
      local rest = after_damage(session, ending, damage, #parts <= MOST_RESUMES)
      if rest then
        table.insert(rests, rest)
      end
    end
  until #rests == 0
  return parts[1]:concat(table.unpack(parts, 2)), damage
end

---@param trace lutra.Trace
---@param skipped lutra.CtfSkipped[]
local function report_skipped(trace, skipped)
  for _, range in ipairs(skipped) do
    trace:report {
      kind = "skipped_bytes",
      message = "bytes skipped that are in no packet of their trace",
      count = range.stop - range.start,
      file = range.file.path,
      offset = range.start - range.file.start,
    }
  end
end

---A stream may go on in further files and folders. Without an id of its own, it is told by its file's name.
---@param session lutra.CtfSession
---@param packets lutra.Table
---@return lutra.Table # with `stream`, a number for each
local function with_streams(session, packets)
  local files, streams = lutra.builder { "trace:text", "name:text" }, {}
  for _, file in ipairs(session.files) do
    files:add(file.layout.metadata.uuid or file.folder, file.path:match "[^/]*$")
  end
  for number, decoder in ipairs(session.decoders) do
    streams[number] = decoder.stream.id
  end
  local keys = packets
    :select({ "instance", "id = $streams[routine]", "number = row()" }, { streams = streams })
    :beside(files:finish():pick(packets, "file"))
    :with "name = if not instance then name end"
  return packets:beside(
    keys:over({ "trace", "id", "instance", "name" }, "stream = first(number)"):select "stream"
  )
end

---Snapshots repeat packets. Of those that are the same, the longest counts.
---@param packets lutra.Table
---@return lutra.Table
local function without_repeats(packets)
  return packets
    :over({ "file", "stream", "sequence", "clock" }, "nth = count()")
    :sort("-to")
    :over(
      { "stream", "sequence", "clock", "nth" },
      "is_repeat = count() > 1 and (sequence or clock) ~= nil"
    )
    :where("not is_repeat")
    :drop("nth", "is_repeat")
end

---@param trace lutra.Trace
---@param session lutra.CtfSession
---@return lutra.Table # by stream and time: the PACKET_COLUMNS, `origin`, `to`, `stream`, `is_cut`, `follows_damage`
---and `ends_early`, for the last of a file that lacks its end
return function(trace, session)
  local packets, damage = find_all(session)
  report_skipped(trace, damage.skipped)
  local resumed = {}
  for _, range in ipairs(damage.skipped) do
    resumed[range.stop] = true
  end
  packets = packets:with({
    "room = 8 * (($limits[origin] or stop) - origin)",
    "content = content or size or room",
    "is_sound = content >= from and not (content > size)",
    "is_cut = content > room",
    "to = if is_sound then max(min(content, room), from) else from end",
    "follows_damage = $resumed[origin] and origin > 0",
  }, { limits = damage.limits, resumed = resumed })
  local is_short = missing.short_files(trace, session.files)
  for _, range in ipairs(damage.skipped) do
    if range.stop == range.file.stop then
      is_short[range.file.number] = true
    end
  end
  packets = packets:over(
    "file",
    "ends_early = $is_short[file] and origin == whole(max(origin))",
    { is_short = is_short }
  )
  trace:report {
    kind = "damaged_packets",
    message = "packets that are damaged, and are read only up to the damage",
    rows = packets:where "not is_sound",
  }
  packets = without_repeats(with_streams(session, packets))
  trace:report {
    kind = "cut_packets",
    message = "packets that are cut short, and are read only up to there",
    rows = packets:where "is_cut and is_sound",
  }
  return packets:sort("stream", "clock", "sequence", "origin")
end
