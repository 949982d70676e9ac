-- What all records share. The four scripts are joined into one, so each operation is atomic.
-- ARGV holds the operation's name and its arguments, as a JSON object.

local call, given, operations = redis.call, cjson.decode(ARGV[2]), {}
local P = 'segmentd:'
local EXPIRIES, TOTALS, METRICS = P .. 'expiries', P .. 'totals', P .. 'metrics'
local ERASING = 0 -- The expiry of a folder whose record is gone, and whose blobs are going.

local clock = call('TIME') -- One clock for all machines.
local now = clock[1] + clock[2] / 1e6

-- A record's fields, decoded. One that is null or absent is false.
local function read(path, ...)
  local values = call('HMGET', P .. path, ...)
  for i, text in ipairs(values) do
    values[i] = text and text ~= 'null' and cjson.decode(text)
  end
  return unpack(values)
end

-- Some versions of Redis would write 100000000 as 1e+8.
local function whole(number)
  return string.format('%d', number)
end

local function total(name)
  return tonumber(call('HGET', TOTALS, name)) or 0
end

local function is_live(path)
  local id, expiry = read(path, 'id', 'expires_at')
  return id and (not expiry or expiry > now)
end

local function start_expiry(path)
  local expiry = string.format('%.6f', now + read(path, 'keep_seconds'))
  call('HSET', P .. path, 'expires_at', expiry)
  call('ZADD', EXPIRIES, expiry, path)
end

-- A stream, unlike a message, is not missed by a client that begins to wait a moment later.
local function announce_end(id)
  call('XADD', P .. 'ended/' .. id, '*', 'ended', 1)
  call('EXPIRE', P .. 'ended/' .. id, 3)
end

-- Count blobs, given as {path: bytes}, toward the store's size. Twice is the same as once.
local function account(blobs)
  local growth, folders = 0, {}
  for blob, bytes in pairs(blobs) do
    local folder, name = blob:match('^([^/]+/[^/]+)/(.+)$')
    local sizes = P .. 'blobs/' .. folder
    growth, folders[folder] = growth + bytes - (call('HGET', sizes, name) or 0), true
    call('HSET', sizes, name, whole(bytes))
  end
  if growth ~= 0 then call('HINCRBY', TOTALS, 'stored', whole(growth)) end
  return folders
end

-- A worker's blobs may land in a folder that was erased while it worked.
local function account_late(blobs)
  for folder in pairs(account(blobs)) do
    if call('EXISTS', P .. folder) == 0 then call('ZADD', EXPIRIES, now, folder) end
  end
end

local function listing(path, owner)
  return P .. 'listed/' .. path:match('^[^/]+') .. '/' .. owner
end

local function claimant(claim)
  local path = claim and call('GET', P .. 'claims/' .. claim)
  return path and is_live(path) and path
end

function operations.claimant()
  return claimant(given.claim)
end

function operations.keep()
  local id, expiry = read(given.path, 'id', 'expires_at')
  if id then call('HSET', P .. given.path, 'keep_seconds', given.seconds) end
  if expiry then start_expiry(given.path) end
end

-- Up to `limit` matching records, each after its score; first, where to go on, if anywhere.
-- It looks at a bounded number, so that a rare filter does not hold up other clients.
function operations.page()
  local found = {false}
  local entries = call(
    'ZREVRANGEBYSCORE', P .. given.index, given.cursor and '(' .. given.cursor or '+inf', '-inf',
    'WITHSCORES', 'LIMIT', 0, given.stride)
  for i = 1, #entries, 2 do
    local key = P .. given.kind .. '/' .. entries[i]
    local status, task = unpack(call('HMGET', key, 'status', 'task'))
    if (not given.status or status == '"' .. given.status .. '"')
      and (not given.method or (task or ''):find('"method":"' .. given.method .. '"', 1, true)) then
      found[#found + 1] = {entries[i + 1], call('HGETALL', key)}
    end
    if #found > given.limit or i + 1 == 2 * given.stride then
      found[1] = entries[i + 1]
      break
    end
  end
  return found
end
