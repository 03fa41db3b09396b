-- Damages each sample of a folder, and stops at the first that lutra mishandles.
local folder, trials, scratch = ...
package.path = "./?.lua"
local errors = require "lutra.errors"
local files = require "spec.fuzz.common"
local json = require "cjson"
local lfs = require "lfs"
local lutra = require "lutra"
local problems = require "lutra.problems"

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

local function count_lines(text)
  return select(2, text:gsub("\n", "")) + (text:find "[^\n]$" and 1 or 0)
end

-- Pages and packed traces are unwrapped, and JSON is read by the object, before lines are counted.
local WRAPPED = { html = true, trace = true, json = true }

local function is_read_by_line(path)
  return folder ~= "ascend" and folder ~= "simgrid" and not WRAPPED[path:match "%.(%a+)$"]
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
  for _ = 1, #whole > 0 and not path:find "expected" and tonumber(trials) or 0 do
    local text = DAMAGE[math.random(#DAMAGE)](whole, math.random(#whole))
    copy(path, text)
    local lines = is_read_by_line(path) and count_lines(text) or nil
    local ok, failure = xpcall(examine, errors.as_failure, scratch .. "/" .. trace_of(path), lines)
    problems.take()
    read = read + (ok and 1 or 0)
    if not ok and (failure.is_mistake or failure.status == 2) then
      lutra.fail(("%s/%s: %s"):format(scratch, path, tostring(failure)))
    end
  end
  copy(path, whole)
end
io.write(read, " were read\n")
