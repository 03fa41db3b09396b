-- Nsight Systems' profiles, as `nsys export --type sqlite` writes them.
local lutra = require "lutra"

-- An export may lack any table, so one of these is enough.
local SIGNS = {
  StringIds = true,
  META_DATA_EXPORT = true,
  EXPORT_META_DATA = true,
  TARGET_INFO_SESSION_START_TIME = true,
}

local REPORT = "%s is a report of Nsight Systems, whose format is not public; "
  .. "convert it with `nsys export --type sqlite`, and open the .sqlite file"
local ROCPD = "%s is a rocpd database of rocprofv3, which lutra does not read; "
  .. "convert it with `rocpd convert -i FILE --output-format pftrace`, or read it in a script with lutra.sqlite"

---@param source lutra.Source
---@return "export"|"report"|"rocpd"|nil
local function kind_of(source)
  local head = source:bytes(1, 28)
  if head == "NVIDIA Tegra Profiler Report" then
    return "report"
  elseif head:sub(1, 16) ~= "SQLite format 3\0" then
    return nil
  end
  for _, name in ipairs(lutra.sqlite(source):tables()) do
    if SIGNS[name] then
      return "export"
    elseif name:find "^rocpd_" then
      return "rocpd"
    end
  end
end

-- The others are taken only to be refused by name. So low a score passes them over in a folder or an archive.
local CERTAINTY = { export = 1, report = 0.1, rocpd = 0.1 }

---@param trace lutra.Trace
local function refuse_others(trace)
  local kind = kind_of(trace.source)
  if kind == "report" then
    lutra.fail(REPORT:format(trace.name))
  elseif kind == "rocpd" then
    lutra.fail(ROCPD:format(trace.name))
  end
end

return lutra.format {
  summary = "Nsight Systems' profiles, exported as SQLite",
  binary = true,
  detect = function(source)
    return CERTAINTY[kind_of(source)]
  end,
  open = refuse_others,
  options = {
    { "--step-range", value = "NAME", help = "nsys: the NVTX range that marks each step" },
  },
  module = "lutra.formats.nsys.tables",
}
