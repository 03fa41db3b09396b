-- Finding the traces in folders of ranks and in archives, and opening them all as one.
local cjson = require "cjson.safe"
local combined = require "lutra.trace.combined"
local detect = require "lutra.trace.detect"
local errors = require "lutra.base.errors"
local folders = require "lutra.base.folders"
local inputs = require "lutra.base.inputs"
local lfs = require "lfs"
local lists = require "lutra.base.lists"
local open_input = require "lutra.trace.input"
local recordings = require "lutra.trace.combined.recordings"

local DEEPEST, MOST_FILES = 4, 20000 -- in a folder of ranks
local MOST_NAMED = 6

---Something in a folder or an archive that is not a part of the trace.
---@alias lutra.LeftOut { name: string, cause?: string, is_selected?: boolean }

---@param trace lutra.Trace
---@param group lutra.PartGroup
---@return lutra.Part
local function part_of(trace, group)
  local part = { trace = trace, group = group }
  if trace._format.rank then
    part.rank, part.world_size, part.least_size = trace._format.rank(trace)
  end
  return part --[[@as lutra.Part]]
end

---@param names string[]
---@return string
local function listed(names)
  local text = table.concat(names, ", ", 1, math.min(#names, MOST_NAMED))
  if #names > MOST_NAMED then
    return ("%s and %d more"):format(text, #names - MOST_NAMED)
  end
  return text
end

---@param parts lutra.Part[] # ranks
---@return string[] # a name for each job: its folder, or else one of its files
local function jobs_among(parts)
  local by_folder = {}
  for _, part in ipairs(parts) do
    local folder = part.trace.name:match "^(.*)/" or "."
    by_folder[folder] = lists.extend(by_folder[folder] or {}, { part })
  end
  local names = lists.sorted_keys(by_folder)
  if #names > 1 and #names < #parts then
    return names
  end
  -- One job has each rank once, and one size.
  local files, has_size = {}, {}
  for _, part in ipairs(parts) do
    if part.rank == parts[1].rank or not has_size[part.world_size or 0] then
      table.insert(files, part.trace.name)
    end
    has_size[part.world_size or 0] = true
  end
  return files
end

---A rank that knows only a lower bound takes the size that another states, or else the largest bound.
---@param ranks lutra.Part[]
local function settle_size(ranks)
  local stated, least, highest = nil, 0, 0
  for _, part in ipairs(ranks) do
    stated = stated or part.world_size
    least, highest = math.max(least, part.least_size or 0), math.max(highest, part.rank or 0)
  end
  local size = stated
  if not size and least > 0 then
    size = math.max(least, highest + 1)
  end
  for _, part in ipairs(ranks) do
    if part.least_size then
      part.world_size, part.is_size_a_bound = part.world_size or size, size ~= stated
    end
  end
end

local RECORDINGS = "%s holds several jobs or recordings: rank %d is in both %s and %s. "
  .. "Put the files of one recording in a folder of their own, or give one file and the others with --with"

---@param parts lutra.Part[]
---@param name string # of all that was given
local function refuse_several_jobs(parts, name)
  local ranks, by_rank = combined.ranks_among(parts), {}
  for _, part in ipairs(ranks) do
    local twin = by_rank[part.rank]
    if twin or part.world_size ~= ranks[1].world_size then
      local jobs = jobs_among(ranks)
      if #jobs < 2 then
        jobs = { (twin or ranks[1]).trace.name, part.trace.name }
      end
      if
        twin
        and #ranks > #jobs
        and twin.trace.name:match "^.*/" == part.trace.name:match "^.*/"
      then
        errors.fail(RECORDINGS:format(name, part.rank, twin.trace.name, part.trace.name))
      end
      local advice = "give one of them"
      if not lfs.attributes(jobs[1]) then -- it lies in an archive
        advice = "unpack it, and give one of them"
      end
      errors.fail(("%s holds several jobs; %s: %s"):format(name, advice, listed(jobs)))
    end
    by_rank[part.rank] = part
  end
end

---@param parts lutra.Part[]
---@return lutra.Part[] # in the order of their ranks, if all have one
local function in_order(parts)
  if #combined.ranks_among(parts) == #parts then
    table.sort(parts, function(a, b)
      return a.rank < b.rank or (a.rank == b.rank and a.trace.name < b.trace.name)
    end)
  end
  return parts
end

---One file that cannot be read does not spoil the others.
---@param name string
---@param open fun(): lutra.Part?
---@param parts lutra.Part[] # which gains it, if it is a trace
---@param left_out lutra.LeftOut[] # which gains it otherwise
local function try(name, open, parts, left_out)
  local ok, result = xpcall(open, errors.as_failure)
  ---@cast result any
  if ok and result then
    table.insert(parts, result)
  elseif ok then
    table.insert(left_out, { name = name })
  elseif errors.is_failure(result) and result ~= errors.INTERRUPTED and not result.is_mistake then
    table.insert(left_out, { name = name, cause = result.message })
  else
    error(result, 0)
  end
end

-- A rank that crashed leaves an empty file. Other empty files, such as logs, are no loss.
local PROFILE_ENDINGS = { "%.json$", "%.json%.gz$" }

---@param input lutra.Opened
---@return lutra.Opened # the same
local function unless_empty_profile(input)
  for _, ending in ipairs(PROFILE_ENDINGS) do
    if not input.members and #input.bytes == 0 and input.name:find(ending) then
      errors.fail(input.name .. " is empty")
    end
  end
  return input
end

---Of the sources of each recording, the first that can be read is its part.
---@param found lutra.Recording[]
---@param open fun(paths: string[]): lutra.Opened
---@param group lutra.PartGroup
---@param options table<string, any>
---@param left_out lutra.LeftOut[]
---@return lutra.Part[]
local function of_recordings(found, open, group, options, left_out)
  local parts, ranked = {}, detect.ranked_formats()
  for _, sources in ipairs(found) do
    local before = #parts
    for _, paths in ipairs(sources) do
      try(paths[1], function()
        local input = open(paths)
        local trace = detect.part_of(input, options, ranked)
          or errors.fail(input.name .. " is empty, or does not hold what its name says")
        return lists.copy(part_of(trace, group), { is_selected = true })
      end, parts, left_out)
      if #parts > before then
        break
      end
      left_out[#left_out].is_selected = true
    end
  end
  return parts
end

---@param group lutra.PartGroup
---@param options table<string, any>
---@param left_out lutra.LeftOut[]
---@return lutra.Part[] # the files in the folder that a format selects, or that say which rank they are
local function in_folder(group, options, left_out)
  local paths, ranked = folders.files(group.name, DEEPEST, {}), detect.ranked_formats()
  if #paths > MOST_FILES then
    errors.fail(
      ("%s holds more than %d files, and so is not read as a job"):format(group.name, MOST_FILES)
    )
  end
  local found, others = recordings.among(lists.filter(paths, function(path)
    return lfs.attributes(path, "mode") == "file"
  end))
  local parts = of_recordings(found, recordings.open_files, group, options, left_out)
  for _, path in ipairs(others) do
    try(path, function()
      local trace = detect.part_of(unless_empty_profile(open_input(path)), options, ranked)
      local part = trace and part_of(trace, group)
      if part and part.rank then
        return part
      end
    end, parts, left_out)
  end
  inputs.protect(group.name)
  return in_order(parts)
end

---Perfetto's archives may say how their files' clocks differ.
---@param member lutra.Member
---@return table<string, integer> # what to add to each file's times, by its path
local function offsets_in(member)
  local document, offsets, machine = cjson.decode(member.source:bytes()), {}, nil
  local manifest = type(document) == "table" and document.perfetto_manifest
  if type(manifest) ~= "table" or type(manifest.files or {}) ~= "table" then
    return errors.fail(member.source.name .. " is not a valid manifest")
  end
  for _, file in ipairs(manifest.files or {}) do
    local own = ""
    if type(file.machine) == "table" then
      own = file.machine.name or ""
    end
    if machine and own ~= machine then
      errors.fail(
        member.source.name
          .. " names several machines; unpack the archive, and open the files of one"
      )
    elseif type(file.clocks) == "table" and file.path then
      offsets[file.path] = math.tointeger(tonumber(file.clocks.offset_ns))
    end
    machine = own
  end
  return offsets
end

---@param archive lutra.Opened
---@param group lutra.PartGroup
---@param options table<string, any>
---@param left_out lutra.LeftOut[]
---@return lutra.Part[] # binary traces first, as Perfetto reads them, and each kind by name
local function in_archive(archive, group, options, left_out)
  local members, offsets, names = {}, {}, {}
  for _, member in ipairs(assert(archive.members)) do
    if member.source:bytes(1, 64):find '^%s*{%s*"perfetto_manifest"' then
      offsets = offsets_in(member)
    elseif not ("/" .. member.name):find "/%.[^./]" then
      table.insert(members, member)
    end
  end
  local found, others, open = recordings.in_archive(archive, members)
  local parts = of_recordings(found, open, group, options, left_out)
  for _, part in ipairs(parts) do
    names[part] = part.trace.name
  end
  for _, member in ipairs(others) do
    try(member.source.name, function()
      local trace = detect.part_of(unless_empty_profile(archive:member(member)), options)
      local part = trace and part_of(trace, group)
      if part then
        names[part] = member.name
      end
      return part
    end, parts, left_out)
  end
  table.sort(parts, function(a, b)
    if a.trace:is_binary() ~= b.trace:is_binary() then
      return a.trace:is_binary()
    end
    return names[a] < names[b]
  end)
  for _, part in ipairs(parts) do
    local own, first = offsets[names[part]], offsets[names[parts[1]]]
    if own or first then
      part.stated_offset = (own or 0) - (first or 0)
    end
  end
  return in_order(parts)
end

local NO_MEMBER =
  "%s is an archive in which no file is a trace; if it holds a trace that is a folder, unpack it first"

---@param input lutra.Opened
---@param group lutra.PartGroup
---@param options table<string, any>
---@param choice? lutra.FormatChoice
---@param left_out lutra.LeftOut[]
---@return lutra.Part[]
local function parts_in(input, group, options, choice, left_out)
  local parts
  if input.members then
    parts = in_archive(input, group, options, left_out)
  elseif input.bytes or detect.claims_folder(input, options, choice) then
    return { part_of(detect.trace_of(input, options, nil, true), group) }
  else
    parts = in_folder(group, options, left_out)
  end
  if #parts > 0 then
    return parts
  end
  for _, file in ipairs(left_out) do
    if file.cause and file.is_selected then
      errors.fail(file.cause)
    elseif file.cause and input.members then
      errors.fail(("%s (%s)"):format(NO_MEMBER:format(input.name), file.cause))
    end
  end
  if not input.members then
    return detect.refuse_folder(input, choice)
  end
  return errors.fail(NO_MEMBER:format(input.name))
end

---@param trace lutra.Trace
---@param left_out lutra.LeftOut[]
local function report_left_out(trace, left_out)
  for _, file in ipairs(left_out) do
    if file.cause then
      local message = "files left out because they cannot be read"
      trace:report { kind = "unread_traces", message = message, count = 1, example = file.cause }
    else
      local message = "files that are not read, because they are no trace of a rank, or none at all"
      trace:report {
        kind = "other_files",
        severity = "info",
        message = message,
        count = 1,
        example = file.name,
      }
    end
  end
end

---@param parts lutra.Part[]
local function refuse_twice(parts)
  local is_seen = {}
  for _, part in ipairs(parts) do
    local key = folders.identity(part.trace.path) or part.trace.name
    if is_seen[key] then
      errors.fail(part.trace.name .. " is given twice, so all its times would count twice", 2)
    end
    is_seen[key] = true
  end
end

---@param groups lutra.PartGroup[]
---@param first lutra.Opened # what the first of them names
---@param options table<string, any>
---@param choice? lutra.FormatChoice
---@return lutra.Trace
return function(groups, first, options, choice)
  local parts, left_out, own = {}, {}, lists.copy(options)
  own.with, own.offset = nil, nil
  for index, group in ipairs(groups) do
    local input = first
    if index > 1 then
      input = open_input(group.name)
    end
    lists.extend(parts, parts_in(input, group, own, choice, left_out))
    own = lists.copy(own)
    own.input_format = nil -- it names only the first one's
  end
  refuse_twice(parts)
  settle_size(combined.ranks_among(parts))
  if #groups == 1 then
    refuse_several_jobs(parts, first.name)
  else
    refuse_several_jobs(parts, "the list of files")
  end

  local trace
  if #parts == 1 and (first.members or parts[1].is_selected) then
    trace = parts[1].trace
    trace.path, trace._format.is_muted = first.path, nil
  else
    local ranks = combined.ranks_among(parts)
    if #ranks == 1 and ranks[1].trace.path == ranks[1].group.name then
      ranks[1].rank = nil -- a file that is given by name is only one of the captures
    end
    trace = combined.new(parts, first.path, options)
  end
  report_left_out(trace, left_out)
  detect.check(trace, choice)
  return trace
end
