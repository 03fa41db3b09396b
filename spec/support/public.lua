-- Prints everything that a script or a command line may rely on, a name to a line.
local api = require "lutra.base.api"
local command_line = require "lutra.cli.command.line"
local commands = require "lutra.cli.command"
local lutra = require "lutra"
local search = require "lutra.trace.search"
local settings = require "lutra.base.settings"

local SAMPLES = {
  "chrome/rank0.json",
  "demo.ftrace",
  "tracedat/07_instances_v6.dat",
  "hitrace/01_nameless_switches.sys",
  "stacks/05_mappings.data",
  "htrace/02_all_plugins.htrace",
  "perfetto/01_compact_sched.pftrace",
  "ascend/all_kinds",
  "ascend-ranks/job/rank0_ascend_pt",
  "ascend-ranks/kernels",
  "pocl/basic.txt",
  "pocl/pocl_text.log",
  "nsys/train.sqlite",
  "utrace/stall.csv",
  "simgrid/exchange/list.txt",
  "paje/full.paje",
}

-- The commands that give a table, each with a sample that it can answer for.
local ANSWERS = {
  ["demo.ftrace"] = { "summary", "top", "threads", "cpus", "latency", "why", "ffrt-tasks" },
  ["ascend/named_ops"] = { "ascend-ops" },
  ["ascend/training_end_255"] = { "ascend-steps" },
  ["chrome/rank0.json"] = { "devices", "gaps" },
  ["pocl/basic.txt"] = { "pocl-commands" },
  ["utrace/stall.csv"] = { "gpu-frames", "gpu-top" },
  ["simgrid/exchange/list.txt"] = { "mpi-check", "mpi-stats" },
  ["paje/full.paje"] = { "mpi-waits" },
}

local lines = {}

local function add(heading, names)
  table.sort(names)
  lines[#lines + 1] = heading .. ": " .. table.concat(names, " ")
end

local function names_of(members)
  local names = {}
  for name in pairs(members) do
    names[#names + 1] = name
  end
  return names
end

local function columns_of(rows)
  local names = {}
  for index, column in ipairs(rows:columns()) do
    names[index] = column.name
  end
  return names
end

lutra.json {}
lutra.csv {}
require "lutra.read.sqlite"
require "lutra.write.encoder"
for prefix, members in pairs(api.members) do
  add("functions " .. prefix:sub(1, -2), names_of(members))
end
for module, members in pairs(dofile "spec/support/documented.lua" ".") do
  local present, loaded = {}, require(module)
  for name in pairs(members) do
    present[#present + 1] = type(loaded) == "table" and loaded[name] and name or nil
  end
  add("module " .. module:gsub("^lutra%.", ""), present)
end
for _, name in ipairs(search.names "models") do
  local model = require("lutra.models." .. name)
  for taken, columns in pairs(model.takes) do
    local optional = columns.optional or {}
    add(
      ("model %s takes %s"):format(name, taken),
      table.move(optional, 1, #optional, #columns + 1, { table.unpack(columns) })
    )
  end
  for given, columns in pairs(model.gives) do
    add(("model %s gives %s"):format(name, given), { table.unpack(columns) })
  end
end
for _, name in ipairs(commands.names()) do
  local help, flags = lutra.run({ settings.binary, name, "--help" }, "help").out:bytes(), {}
  for spellings in help:gmatch "\n +(%-[^\n]*)" do
    for flag in (", " .. spellings:gsub("  .*", "")):gmatch ", (%-[%w_-]+)" do
      flags[flag] = true
    end
  end
  for _, option in ipairs(command_line.options_of(commands.named(name), true)) do
    for flag in (option.hidden and option[1] or ""):gmatch "%S+" do
      flags[flag] = true
    end
  end
  add("command " .. name, names_of(flags))
end
for _, sample in ipairs(SAMPLES) do
  local trace = lutra.open("spec/samples/" .. sample)
  for _, name in ipairs(trace:tables()) do
    add(("table %s.%s"):format(trace.format, name), columns_of(trace[name]))
  end
end
for sample, names in pairs(ANSWERS) do
  for _, name in ipairs(names) do
    add("result " .. name, columns_of(lutra.open("spec/samples/" .. sample):run(name)))
  end
end
table.sort(lines)
print(table.concat(lines, "\n"))
