-- Compares what lutra says of parts and disguises of a capture with what it says of the whole.
local assert = require "luassert"
local claims = require "spec.support.parts.claims"
local ctf = require "spec.support.ctf"
local cuts = require "spec.support.parts.cuts"
local data = require "spec.support.data"
local findings = require "lutra.layouts.findings"
local host = require "spec.support.host"
local interrupts = require "lutra.analyses.interrupts"
local lutra = require "lutra"

local parts = {}

-- The tolerance. A thread that runs on a missing CPU and comes back leaves no trace on the others if its own CPU is
-- busy meanwhile. So a part may have a few false spans of each kind: at most this many over 1 ms, none of them the
-- longest, and this share of all.
local MOST_FALSE, LONG, FALSE_SHARE = 5, 1000000, 0.03

local function has_rows(trace, name)
  return trace:has(name) and #trace[name] > 0
end

local function disproved(claim, said, whole)
  if claim.disproved then
    return claim.disproved(said, whole)
  end
  return said:anti_join(claim.said(whole), { "ts", "dur", "key" })
end

local function check_claim(claim, part, whole, log)
  local said = claim.said(part)
  local wrong = disproved(claim, said, whole)
  local long = wrong:where("number(dur) > $long", { long = LONG })
  local counts = ("%s: %d of %d are false, %d of them long"):format(claim[1], #wrong, #said, #long)
  log(#wrong > 0 and counts or nil)
  assert(#long <= MOST_FALSE and #wrong <= MOST_FALSE + FALSE_SHARE * #said, counts)
  assert(
    #long == 0 or long:value "max(dur)" < said:value "max(dur)",
    counts .. ", and one is the longest"
  )
end

-- A true wait is one of the whole whose start and end are both in the part.
local function check_true_waits(part, whole, log)
  local waits =
    whole.states:where("state in {'R', 'R+'} and dur"):select("ts", "dur", "tid", "stop = ts + dur")
  local in_part =
    waits:semi_join(part.states, { "ts", "tid" }):semi_join(part.states, { "stop = ts", "tid" })
  local kept = in_part:semi_join(part.states, { "ts", "dur", "tid" })
  local counts = ("%d of %d true waits remain"):format(#kept, #in_part)
  log(#kept < #in_part and counts or nil)
  assert(2 * #kept >= #in_part, counts)
end

local function sentences(trace)
  local texts = {}
  for index, finding in ipairs(findings.of(trace, {})) do
    texts[index] = finding[1]
  end
  return table.concat(texts, "\n")
end

-- A finding that gives a length is false if no span of its table in the whole is that long.
local VERDICTS = {
  { "longest wait for a CPU[^\n]- was (%S+ %a+)", "states", "state in {'R', 'R+'}" },
  { "slowest slice[^\n]*: (%S+ %a+) from", "slices", "true" },
  { "The longest took (%S+ %a+)", "slices", "true" },
  { "waited longest for a worker[^\n]*: (%S+ %a+)%.", "task_phases", "phase == 'ready'" },
}

local function check_verdicts(part, whole, is_evident)
  local text = sentences(part)
  assert(not (is_evident and text:find "No damage"), text)
  for _, verdict in ipairs(VERDICTS) do
    local said = text:match(verdict[1])
    if said then
      local longest = whole[verdict[2]]:where(verdict[3]):value "max(dur)"
      local length = lutra.duration((said:gsub(" ", "")))
      assert(assert(length, said) <= longest * 1.001 + 1, text)
    end
  end
end

-- A handler whose end was lost has no length, so a part never has more time in handlers than the whole.
local function check_handlers(part, whole)
  if has_rows(part, "irqs") then
    local extra = interrupts.times(part):subtract(interrupts.times(whole), "cpu")
    assert(#extra == 0, ("%d times in handlers are false"):format(#extra))
  end
end

local function check_part(part, whole, is_evident, log)
  check_handlers(part, whole)
  for _, claim in ipairs(claims) do
    if has_rows(whole, claim.table) and has_rows(part, claim.table) then
      check_claim(claim, part, whole, log)
    end
  end
  if has_rows(whole, "states") then
    check_true_waits(part, whole, log)
  end
  check_verdicts(part, whole, is_evident)
end

-- The lengths of all that is claimed, and the findings without their ids.
local function figures(trace)
  local all =
    { (sentences(trace):gsub("%(%d+%)", ""):gsub("process %d+", ""):gsub("track %d+", "")) }
  for _, claim in ipairs(claims) do
    if has_rows(trace, claim.table) then
      all[claim[1]] = data.rows(claim.said(trace):group({}, { "count()", "sum(dur)", "max(dur)" }))
    end
  end
  return all
end

local DISGUISES = {
  ["a shifted clock"] = { shift = 7000123000000 },
  ["other ids"] = {
    id = function(id)
      return 40000 - id
    end,
  },
}

-- A real capture, as `parts.declare` takes it. `disguised` is a function of its text and a disguise.
function parts.shared(name, disguised)
  local path = host.shared(name)
  if not path then
    return nil
  end
  local function write(disguise)
    if name:find "%.tar%.zst$" then
      return ctf.unpacked(path)
    elseif not name:find "%.%w+$" then
      return path
    end
    local bytes = lutra.source(path):bytes()
    return host.file(disguise and disguised(bytes, disguise) or bytes)
  end
  return write, disguised == nil
end

local SEEDS = tonumber(os.getenv "LUTRA_SEEDS") or os.getenv "LUTRA_THOROUGH" and 2 or 1

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

-- Declares the specs of one capture: its title, the name of its ways in cuts.lua, and a function that gives its path.
function parts.declare(busted, title, format, write, has_no_disguise)
  if not write then
    return busted.pending(title)
  end
  local path, whole
  local function open()
    path = path or write()
    whole = whole or lutra.open(path)
  end
  for _, way in ipairs(sorted_keys(cuts[format])) do
    busted.it(
      ("%s, with %s, says nothing that the whole disproves #warns"):format(title, way),
      function()
        open()
        for seed = 1, SEEDS do
          math.randomseed(seed)
          local part_path, is_evident = cuts[format][way](path)
          local function log(text)
            if text and os.getenv "LUTRA_SEEDS" then
              print(("%s, %s, seed %d: %s"):format(title, way, seed, text))
            end
          end
          local is_sound, problem = pcall(check_part, lutra.open(part_path), whole, is_evident, log)
          assert(is_sound, ("seed %d, %s: %s"):format(seed, part_path, problem))
        end
      end
    )
  end
  if has_no_disguise then
    return
  end
  busted.it(title .. " gives the same figures in any disguise #warns", function()
    open()
    for _, name in ipairs(sorted_keys(DISGUISES)) do
      assert.same(figures(whole), figures(lutra.open(write(DISGUISES[name]))), name)
    end
  end)
end

return parts
