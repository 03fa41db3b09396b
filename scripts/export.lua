local chrome = require "lutra.layouts.chrome"
local export = require "lutra.analyses.export"
local flame = require "lutra.analyses.flame"
local folded = require "lutra.layouts.folded"
local lutra = require "lutra"
local perfetto = require "lutra.layouts.perfetto"
local with_stack_options = require "lutra.layouts.stack-options"

---@class lutra.ExportOptions: lutra.FlameOptions
---@field as? string
---@field output string

-- Two timelines for viewers, stacks for flame graphs, and each kind of output that holds several tables.
local NAMES, KINDS = { "perfetto", "chrome", "folded" }, {}
local BY_ENDING =
  { [".pftrace"] = "perfetto", [".perfetto-trace"] = "perfetto", [".folded"] = "folded" }
for _, kind in ipairs(lutra.outputs()) do
  if kind.write_tables or kind.is_folder then
    table.insert(NAMES, kind.name)
    KINDS[kind.name] = kind
    for _, ending in ipairs(kind.endings or {}) do
      BY_ENDING[ending] = kind.name
    end
  end
end

---They could be taken for this trace's tables.
---@param folder string
---@param ending string
---@param written table<string, true> # by the names of the files
local function warn_of_others(folder, ending, written)
  local others = {}
  for _, path in ipairs(lutra.files(folder, 1)) do
    local name = path:match "[^/]*$"
    if name:match "[^.]*$" == ending and not written[name] then
      table.insert(others, name)
    end
  end
  if #others > 0 then
    lutra.warn(
      ("%s also holds files that are not from this export: %s"):format(
        folder,
        table.concat(others, ", ")
      )
    )
  end
end

---Writes a file for each table.
---@param folder string
---@param kind lutra.OutputKind
---@param tables table<string, lutra.Table>
local function save_folder(folder, kind, tables)
  local written = {}
  lutra.save_all(folder, function(save)
    for name, rows in pairs(tables) do
      if #rows:columns() > 0 then
        written[name .. "." .. kind.name] = true
        save(name .. "." .. kind.name, function(file)
          rows:write(file, kind.name)
        end)
      end
    end
  end)
  warn_of_others(folder, kind.name, written)
end

---@param trace lutra.Trace
---@param options lutra.ExportOptions
local function save_folded(trace, options)
  local stacks = flame.folded(trace, options)
  lutra.save(options.output, function(file)
    folded(file, stacks)
  end)
  for _, note in ipairs(stacks:notes()) do
    io.stderr:write("lutra: note: ", lutra.show(note), "\n")
  end
end

---@param trace lutra.Trace
---@param options lutra.ExportOptions
local function save_perfetto(trace, options)
  lutra.save(options.output, function(file)
    if lutra.is_terminal(file) then
      lutra.fail("Perfetto's format is not text; write it to a file with -o", 2)
    end
    perfetto.write(file, export.window(trace, options))
  end)
end

return lutra.command {
  summary = "Write a trace for Perfetto and other viewers, its stacks folded, or its tables as SQLite or Parquet",
  group = "convert",
  description = "To make a huge trace small enough for a viewer, export a window: --from +1s --for 200ms. "
    .. "--where filters the slices. --slice, --event and --off-cpu choose the stacks for --as folded.",
  own_output = true,
  common = { "from", "to", "where" },
  options = with_stack_options {
    {
      "--as",
      choices = NAMES,
      help = "the kind of file (default: perfetto for FILE.pftrace, sqlite for FILE.db, "
        .. "parquet for FOLDER.parquet, folded for FILE.folded, or else chrome)",
    },
    {
      "-o --output",
      value = "FILE",
      required = true,
      help = "the file to write, or - for standard output; for parquet, a folder",
    },
  },
  ---@param options lutra.ExportOptions
  run = function(trace, options)
    local name = options.as or BY_ENDING[options.output:match "%.[%w-]+$"]
    local kind = KINDS[name]
    if name == "folded" then
      save_folded(trace, options)
    elseif options.slice or options.event or options.off_cpu then
      lutra.fail("--slice, --event and --off-cpu are only for --as folded", 2)
    elseif name == "perfetto" then
      save_perfetto(trace, options)
    elseif not kind then
      lutra.save(options.output, function(file)
        chrome.write(file, export.timeline(trace, options))
      end)
    elseif kind.write_tables then
      lutra.save(options.output, function(file)
        kind.write_tables(file, export.tables(trace, options))
      end)
    elseif options.output == "-" then
      lutra.fail(("--as %s writes a folder, so -o must name one"):format(kind.name), 2)
    else
      save_folder(options.output, kind, export.tables(trace, options))
    end
  end,
}
