-- Putting several files on the first one's clock.
local cells = require "lutra.write.cells"
local errors = require "lutra.base.errors"
local lists = require "lutra.base.lists"
local settings = require "lutra.base.settings"

local clocks = {}

---What ties a trace's times to a clock.
---@class lutra.Tie
---@field clock string # such as "boot", "monotonic", "monotonic_raw" or "realtime"
---@field offset? integer # to add to the trace's times, to get that clock's; 0 unless given
---@field by? string # what says so, such as "its clock snapshots"
---@field doubt? string # a warning, if files are aligned by this

---@param trace lutra.Trace
---@return lutra.Tie[]
local function ties_of(trace)
  local format, ties = trace._format, {}
  for _, tie in ipairs(format.clocks and format.clocks(trace) or {}) do
    errors.expect_keys(tie, { "clock", "offset", "by", "doubt" }, "a clock")
    errors.expect(tie.clock, "string", "a clock's name")
    table.insert(ties, lists.copy({ offset = 0 }, tie))
  end
  local start = format.clock_start and format.clock_start(trace)
  if start then
    table.insert(ties, { clock = "realtime", offset = start })
  end
  return ties
end

---@param nanoseconds integer
---@return string # as --offset takes it
function clocks.typed(nanoseconds)
  local size = math.abs(nanoseconds)
  local seconds = ("%d.%09d"):format(size // 1000000000, size % 1000000000):gsub("%.?0*$", "")
  if nanoseconds < 0 then
    return ("-%ss"):format(seconds)
  end
  return ("+%ss"):format(seconds)
end

---Each host counts its other clocks from its own start, so different ranks can share only the date.
---@param part lutra.Part
---@param other lutra.Part # that is aligned
---@return lutra.Tie? own # a clock that both are tied to; the date comes last, since it may be stepped
---@return lutra.Tie? theirs
local function common_clock(part, other)
  local own_date, their_date
  local are_apart = part.rank and other.rank and part.rank ~= other.rank
  for _, own in ipairs(part.ties) do
    for _, theirs in ipairs(other.ties) do
      if own.clock == theirs.clock and own.clock == "realtime" then
        own_date, their_date = own_date or own, their_date or theirs
      elseif own.clock == theirs.clock and not are_apart then
        return own, theirs
      end
    end
  end
  return own_date, their_date
end

---@param part lutra.Part
---@param ... lutra.Tie # by which it is aligned
---@return string # such as " (by start_info)"
local function evidence(part, ...)
  local sources = {}
  for _, tie in ipairs { ... } do
    if tie.by and not lists.has(sources, tie.by) then
      table.insert(sources, tie.by)
    end
    if tie.doubt then
      part.trace:report { kind = "doubtful_clock", message = tie.doubt }
    end
  end
  if #sources == 0 then
    return ""
  end
  return (" (by %s)"):format(table.concat(sources, " and "))
end

---@param part lutra.Part
---@param offset integer
---@param others lutra.Part[]
---@return boolean # whether it then shares any time with one of those, as far as they have times
local function overlaps(part, offset, others)
  local has_times = false
  for _, other in ipairs(others) do
    if part.first and other.first then
      has_times = true
      if
        part.first + offset <= other.last + other.offset
        and other.first + other.offset <= part.last + offset
      then
        return true
      end
    end
  end
  return not has_times
end

---@param part lutra.Part # which gains its `offset` and `how`
---@param others lutra.Part[]
---@return boolean # whether it is tied to any of those
local function tie(part, others)
  for _, other in ipairs(others) do
    local own, theirs = common_clock(part, other)
    if own and theirs then
      part.offset = own.offset - theirs.offset + other.offset
      part.how = ("through the clock %s%s"):format(own.clock, evidence(part, theirs, own))
      return true
    end
  end
  return false
end

---A file that names no clock, such as ftrace's text, may be on the first that the other names, or on the other's own.
---@param part lutra.Part # which gains its `offset` and `how`
---@param others lutra.Part[]
local function assume(part, others)
  local other = others[1]
  local likely, offset, unnamed
  if #part.ties == 0 and #other.ties > 0 then
    likely, unnamed = other.ties[1], "it"
    offset = other.offset - likely.offset
  elseif #other.ties == 0 and #part.ties > 0 then
    likely, unnamed = part.ties[1], other.trace.name
    offset = other.offset + likely.offset
  end
  if likely and overlaps(part, offset, others) then
    local how = "%s names no clock, and is taken to be on %s%s"
    part.offset, part.how = offset, how:format(unnamed, likely.clock, evidence(part, likely))
  else
    part.offset = other.offset
    part.how = ("nothing ties it to %s, so both are taken to be on one clock"):format(
      other.trace.name
    )
  end
end

---@param part lutra.Part
---@return string
local function span_of(part)
  local first, last = part.first + part.offset, part.last + part.offset
  return ("%s runs from %s to %s"):format(
    part.trace.name,
    cells.show(first, "instant"),
    cells.show(last, "instant")
  )
end

---@param part lutra.Part
---@param other lutra.Part
---@return any # never returns
local function refuse_apart(part, other)
  local spans = ("%s, but %s"):format(span_of(other), span_of(part))
  if part.group == other.group and part.rank and other.rank then
    errors.fail(
      ("%s holds several jobs, or ranks whose clocks differ: %s"):format(part.group.name, spans)
    )
  elseif part.group == other.group then
    local problem = "the files do not overlap in time: %s. If they are of one moment, unpack %s, "
      .. "and give them with --with and --offset"
    errors.fail(problem:format(spans, part.group.name))
  end
  local aligning = clocks.typed(other.first + other.offset - part.first)
  local problem = "the files do not overlap in time: %s (%s). If they are of one moment, give --offset; "
    .. "--offset %s would align their starts"
  return errors.fail(problem:format(spans, part.how, aligning))
end

---@param part lutra.Part # which gains its `first` and `last` instant, and its `ties`
local function measure(part)
  local span = part.trace:span()
  if span:unit "first" == "ticks" then
    errors.fail(
      part.trace.name .. " counts ticks of unknown length, so it cannot be put beside another file"
    )
  elseif not span:get "first" and not (part.rank or part.trace:is_binary()) then
    errors.fail(part.trace.name .. " has no times, so it cannot be put beside another file")
  end
  part.first, part.last, part.ties = span:get "first", span:get "last", ties_of(part.trace)
end

---The files of a folder or an archive are aligned with one another, and its first with those given before it.
---@param parts lutra.Part[] # each of which gains its `offset`, and all but the first `how` that was found
function clocks.align(parts)
  local aligned, in_group, has_ranks = {}, {}, {}
  for _, part in ipairs(parts) do
    has_ranks[part.group] = has_ranks[part.group] or part.rank ~= nil
  end
  for index, part in ipairs(parts) do
    measure(part)
    in_group[part.group] = in_group[part.group] or {}
    local others = in_group[part.group]
    local is_first_of_group = #others == 0
    if is_first_of_group then
      others = aligned
    end

    local is_assumed = false
    if index == 1 then
      part.offset = 0
    elseif is_first_of_group and part.group.offset then
      part.offset, part.how = part.group.offset, "as --offset says"
    elseif not is_first_of_group and part.stated_offset then
      part.offset, part.how =
        others[1].offset + part.stated_offset, "as the archive's manifest says"
    elseif not tie(part, others) then
      assume(part, others)
      is_assumed = true
    end

    -- An archive may hold captures that follow one another, unless it is a job's.
    local must_overlap = is_first_of_group or has_ranks[part.group]
    if must_overlap and not overlaps(part, part.offset, others) then
      refuse_apart(
        part,
        lists.filter(others, function(other)
          return other.first ~= nil
        end)[1]
      )
    elseif is_assumed then
      settings.log:note(
        ("%s is moved by %s: %s"):format(part.trace.name, clocks.typed(part.offset), part.how)
      )
    end
    table.insert(aligned, part)
    table.insert(in_group[part.group], part)
  end
end

return clocks
