-- Cancelling a batch, and erasing: `drop` the record, erase the blobs, then `forget` the folder.

local function cancel_batch(batch)
  local path = 'batches/' .. batch
  local queued, running = read(path, 'queued', 'running')
  if not queued or queued + running == 0 then return end
  call('HSET', P .. path, 'was_canceled', 'true')
  -- The pending go first, and in few commands: they may be thousands, while all clients wait.
  local pending = call('ZRANGE', of_batch(batch, 'pending'), 0, -1)
  for _, id in ipairs(pending) do call('HSET', P .. 'jobs/' .. id, 'status', '"canceled"') end
  call('DEL', of_batch(batch, 'pending'))
  call('HSET', P .. path, 'queued', queued - #pending)
  call('HINCRBY', P .. path, 'canceled', #pending)
  call('HINCRBY', METRICS, 'canceled', #pending)
  call('HINCRBY', TOTALS, 'backlog', whole(-#pending))
  for _, id in ipairs(call('ZINTER', 2, of_batch(batch, 'items'), active('bulk'))) do cancel(id) end
  close_if_done(batch)
end

function operations.cancel_batch()
  cancel_batch(given.id)
end

function operations.drop()
  local path = given.path
  if given.if_due and (tonumber(call('ZSCORE', EXPIRIES, path)) or math.huge) > now then
    return false
  end
  local kind, id = path:match('^([^/]+)/(.+)$')
  if kind == 'jobs' then cancel(id) elseif kind == 'batches' then cancel_batch(id) end
  local owner, claim = read(path, 'owner', 'claim')
  if owner then call('ZREM', listing(path, owner), id) end
  if claim and call('GET', P .. 'claims/' .. claim) == path then
    call('DEL', P .. 'claims/' .. claim)
  end
  call('DEL', P .. path)
  call('ZADD', EXPIRIES, ERASING, path)
  return true
end

-- True when it is done. A batch's jobs go some hundreds at a time.
function operations.forget()
  local path = given.path
  local items = call('ZPOPMAX', P .. path .. '/items', 500)
  for i = 1, #items, 2 do call('DEL', P .. 'jobs/' .. items[i]) end
  if #items > 0 then return false end
  if tonumber(call('ZSCORE', EXPIRIES, path)) ~= ERASING then return true end -- A late blob came.
  local sizes, freed = P .. 'blobs/' .. path, 0
  for _, bytes in ipairs(call('HVALS', sizes)) do freed = freed + bytes end
  if freed > 0 then call('HINCRBY', TOTALS, 'stored', whole(-freed)) end
  call('DEL', sizes, P .. path .. '/pending', P .. path .. '/fed', P .. path .. '/tallies')
  call('ZREM', EXPIRIES, path)
  return true
end

function operations.due()
  return call('ZRANGEBYSCORE', EXPIRIES, '-inf', now, 'LIMIT', 0, 100)
end
