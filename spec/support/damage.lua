-- Damages each sample of a folder, and stops at the first that lutra mishandles.
local folder, trials, scratch = ...
package.path = "./?.lua"
local errors = require "lutra.base.errors"
local files = require "spec.fuzz.common"
local json = require "cjson"
local lfs = require "lfs"
local lutra = require "lutra"
local settings = require "lutra.base.settings"

local DAMAGE = {
  function(text, at)
    return text:sub(1, at)
  end,
  function(text, at)
    return text:sub(at)
  end,
  function(text, at)
    return text:sub(1, at - 1) .. string.char(math.random(0, 255)) .. text:sub(at + 1)
  end,
  function(text, at)
    return text:sub(1, at) .. text:sub(at + math.random(2, 60))
  end,
  function(text, at)
    return text:sub(1, at) .. ("9"):rep(math.random(20)) .. text:sub(at + 1)
  end,
  function(text, at)
    return text:sub(1, at) .. ("\0"):rep(40) .. text:sub(at + 41)
  end,
}

local BINARY = {
  nsys = true,
  ascend = true,
  ["ascend-ranks"] = true,
  tracedat = true,
  hitrace = true,
  htrace = true,
  perfetto = true,
}

-- How many lines must be accounted for. Pages and packed traces are unwrapped first, and a list's own
-- lines do not count. JSON is counted by its elements.
local function lines_in(path, text)
  if BINARY[folder] or folder == "chrome" or path:find "%.html$" or path:find "%.trace$" then
    return nil
  elseif folder == "stacks" and not (path:find "%.txt$" or path:find "%.folded$") then
    return nil
  elseif folder ~= "simgrid" then
    return files.line_count(text)
  elseif path:find "/list%.txt$" or not files.files(path:match "^(.*)/", "/list%.txt$")[1] then
    return nil
  end
  local lines = 0
  for name in files.read((path:gsub("[^/]*$", "list.txt", 1))):gmatch "%S+" do
    lines = lines + files.line_count(files.read(path:match "^.*/" .. name))
  end
  return lines
end

local function examine(path, lines)
  local trace = lutra.open(path)
  local counts = trace:lines()
  -- A line that holds several events counts once for each.
  local joined = path:find "midline"
    or #trace.problems:where "contains(kind, 'joined') or contains(kind, 'discarded')" > 0
  local sum = counts.used + counts.ignored + counts.rejected
  assert(
    not lines or sum == lines or joined and sum > lines,
    ("%d of %s lines are counted"):format(sum, lines)
  )
  for _, name in ipairs(trace:tables()) do
    json.decode(trace[name]:render "json")
  end
  json.decode(trace:run("summary"):render "json")
  if #trace.slices > 0 then
    trace:run("export", { output = scratch .. "/out.json" })
    json.decode(files.read(scratch .. "/out.json"))
  end
end

local REPLACEMENTS = {
  ftrace = "ffrt",
  tracedat = "ffrt",
  hitrace = "ffrt",
  htrace = "ffrt",
  perfetto = "ffrt",
  chrome = "export",
  nsys = "gaps",
  pocl = "pocl",
  utrace = "intel-measure",
  simgrid = "simgrid-convert",
  paje = "mpi-waits",
  stacks = "functions",
  ascend = "ascend",
  ["ascend-ranks"] = "devices",
}

-- As a user would, in processes of their own.
local function run_commands(path)
  for _, arguments in ipairs {
    { "summary", path, "--format", "json", "--strict" },
    { REPLACEMENTS[folder], path, "-o", scratch .. "/out" },
  } do
    local result = assert(lutra.run { settings.binary, table.unpack(arguments) })
    local status, message = result.status, result.err:bytes()
    assert(status == 0 or status == 1 or status == 3, ("%s exits %d"):format(arguments[1], status))
    assert(not message:find "%.lua:%d" and (status == 0 or message:find "^lutra: "), message)
    if status ~= 1 and arguments[1] == "summary" then
      json.decode(result.out:bytes())
    elseif status ~= 1 and arguments[1] == "pocl" then
      json.decode(files.read(scratch .. "/out"))
    end
  end
end

local function copy(path, text)
  local target = scratch .. "/" .. path
  for after in target:gmatch "()/" do
    lfs.mkdir(target:sub(1, after))
  end
  local file <close> = assert(io.open(target, "wb"))
  assert(file:write(text))
end

-- What is opened to read a sample's file.
local function trace_of(path)
  local case = path:match "^spec/samples/[^/]*/[^/]*"
  return folder == "simgrid" and files.files(case, "/list%.txt$")[1] or case
end

local paths, read = files.files("spec/samples/" .. folder, "."), 0
for _, path in ipairs(paths) do
  copy(path, files.read(path))
end
math.randomseed(1)
rawset(_G, "print", function() end)
for _, path in ipairs(paths) do
  local whole = files.read(path)
  for trial = 1, #whole > 0 and not path:find "expected" and tonumber(trials) or 0 do
    local text = DAMAGE[math.random(#DAMAGE)](whole, math.random(#whole))
    copy(path, text)
    local trace, lines = scratch .. "/" .. trace_of(path), lines_in(scratch .. "/" .. path, text)
    if trial % 6 == 0 then
      local sound, problem = pcall(run_commands, trace)
      assert(sound, ("%s/%s: %s"):format(scratch, path, problem))
    end
    local ok, failure = xpcall(examine, errors.as_failure, trace, lines)
    settings.log:take()
    read = read + (ok and 1 or 0)
    if not ok and (failure.is_mistake or failure.status == 2) then
      lutra.fail(("%s/%s: %s"):format(scratch, path, tostring(failure)))
    end
  end
  copy(path, whole)
end
io.write(read, " were read\n")
