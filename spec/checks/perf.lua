-- perf.data, sample by sample beside perf script. `scripts/dev check readers` installs perf, which only reads here.
local host = require "spec.support.host"
local lutra = require "lutra"

local function output_of(command, folder)
  local result = host.shell(command, folder)
  assert.equal(0, result.status, result.err)
  return result.out
end

-- Each sample as its tid, time and period, and its frames from the leaf. Only the modules under `named` have the same
-- names on every machine.
local function frame_of(name, module, named)
  return ("%s (%s)"):format(module:find(named) and name:gsub("%(.*", "") or "", module)
end

local function by_perf(path, options, event, named)
  local command = "perf script -f --ns -F event,tid,time,period,ip,sym,dso --no-inline -i %s %s"
  local samples, frames = {}, nil
  for line in output_of(command:format(host.quote(path), options)):gmatch "[^\n]+" do
    local tid, seconds, fraction, period, name = line:match "^ *(%d+) +(%d+)%.(%d+): +(%d+) +(%S+):"
    if tid then
      frames = { ("%s %s%s %s"):format(tid, seconds, fraction, period) }
      samples[#samples + 1] = name:sub(1, #event) == event and frames or nil
    else
      local symbol, module = line:match "^%s+%x+ (.*) %((.-)%)$"
      table.insert(frames, frame_of(symbol, module, named))
    end
  end
  for index, sample in ipairs(samples) do
    samples[index] = table.concat(sample, "; ")
  end
  table.sort(samples)
  return samples
end

local function by_lutra(trace, event, named)
  local paths, samples = {}, {}
  for id, parent, name, module, has_name in
    trace.stacks:rows("parent", "name", "module", "has_name")
  do
    local frame = frame_of(has_name and name or "[unknown]", module or "[unknown]", named)
    paths[id] = "; " .. frame .. (paths[parent] or "")
  end
  local rows = trace.samples:where("event == $event", { event = event })
  for row, tid, ts, period, stack in rows:rows("tid", "ts", "period", "stack") do
    samples[row] = ("%d %d %d%s"):format(tid, ts, period, paths[stack])
  end
  table.sort(samples)
  return samples
end

local function compare(expected, found)
  assert.is_true(#expected > 0)
  for index = 1, math.max(#expected, #found) do
    assert.equal(expected[index], found[index])
  end
end

describe("perf script", function()
  for _, name in ipairs { "phases.data", "phases_slow_z.data", "phases_pipe.data.zst" } do
    it("finds the same stacks in " .. name .. " #warns", function()
      local root = host.folder()
      host.write(root .. "/mnt/demo/phases", host.read(host.sample "stacks/phases"))
      local path = host.file(lutra.source(host.sample("stacks/" .. name)):bytes())
      compare(
        by_perf(path, "--symfs " .. root, "cpu-clock", "phases$"),
        by_lutra(lutra.open(path, { symfs = root }), "cpu-clock", "phases$")
      )
    end)
  end

  local generator = host.shared "stacks/gen.py"
  for _, form in ipairs { "", "--pipe" } do
    (generator and it or pending)(
      "finds the same stacks and switches in a busy server's " .. form,
      function()
        local folder = host.folder()
        output_of(
          ("/usr/bin/python3 -B %s --mb 2 --sched %s in"):format(host.quote(generator), form),
          folder
        )
        local path, root = folder .. "/in", folder .. "/in.root"
        local trace = lutra.open(path, { symfs = root, kallsyms = root .. "/kallsyms" })
        local options = ("--symfs %s --kallsyms %s/kallsyms"):format(root, root)
        for _, event in ipairs { "cpu-clock", "sched:sched_waking" } do
          compare(by_perf(path, options, event, "."), by_lutra(trace, event, "."))
        end
        local text = lutra.open(host.file(output_of("perf script -f --ns -G -i in", folder)))
        assert.equal(text.states:render "csv", trace.states:render "csv")
        assert.same({ 0, 0 }, {
          #trace.problems:where "severity == 'warning'",
          #text.problems:where "kind == 'rejected'",
        })
      end
    )
  end
end)
