-- SQLite databases, made by SQLite's own shell.
local host = require "spec.support.host"

local databases = {}

-- Runs SQL on a database, which is new unless its path is given. Gives the path.
function databases.made(sql, path)
  path = path or host.folder() .. "/made.sqlite"
  local script = host.file(sql, "script.sql")
  local result = host.shell(("sqlite3 -bail %s <%s"):format(host.quote(path), host.quote(script)))
  assert(result.status == 0, result.err)
  return path
end

-- A copy of a database, changed by SQL.
function databases.changed(path, sql)
  return databases.made(sql, host.file(host.read(path), "changed.sqlite"))
end

-- A copy in WAL mode, beside a log that holds what the SQL changes.
function databases.with_log(path, sql)
  local folder = host.folder()
  local copy = (".system cp %s* %s"):format("changed.sqlite", folder)
  local live = host.file(host.read(path), "changed.sqlite")
  databases.made(
    ("pragma journal_mode = wal; %s\n.cd %s\n%s\n"):format(sql, live:match "^(.*)/", copy),
    live
  )
  return folder .. "/changed.sqlite"
end

-- The bytes of each file in the folder of a path.
function databases.folder_of(path)
  local folder, files = path:match "^(.*/)", {}
  for _, name in ipairs(host.list(folder)) do
    files[name] = host.read(folder .. name)
  end
  return files
end

return databases
