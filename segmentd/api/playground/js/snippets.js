// A request as code. It reads the key from the environment, so that pasting it shares no secret.
//
// A request is { url, fields, saveAs, needsKey }, where `fields` are [name, text or File] pairs.

const isFile = ([, value]) => value instanceof File;
const shell = (text) =>
  /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

function curlField([name, value]) {
  if (!(value instanceof File))
    return `${/^[@<"]|;/.test(value) ? "--form-string" : "-F"} ${shell(`${name}=${value}`)}`;
  // Unquoted, curl would end the file's name at a comma or a semicolon.
  const path = /[,;"\\]|^\s|\s$/.test(value.name)
    ? `"${value.name.replace(/["\\]/g, "\\$&")}"`
    : value.name;
  return `-F ${shell(`${name}=@${path}`)}`;
}

function curl({ url, fields, saveAs, needsKey }) {
  const key = needsKey ? ['-H "Authorization: Bearer $SEGMENTD_API_KEY"'] : [];
  return [
    `curl --fail-with-body ${shell(url)}`,
    ...key,
    ...fields.map(curlField),
    `-o ${shell(saveAs)}`,
  ].join(" \\\n  ");
}

function python({ url, fields, saveAs, needsKey }) {
  const quote = (text) =>
    text.includes('"') && !/['\\\n]/.test(text) ? `'${text}'` : JSON.stringify(text);
  const files = fields
    .filter(isFile)
    .map(([name, file]) => `("${name}", open(${quote(file.name)}, "rb"))`);
  const data = fields
    .filter((field) => !isFile(field))
    .map(([name, value]) => `"${name}": ${quote(value)}`);
  const lines = [
    needsKey && "import os",
    "from pathlib import Path\n\nimport httpx\n\nresponse = httpx.post(",
    `    ${quote(url)},`,
    needsKey && '    headers={"Authorization": "Bearer " + os.environ["SEGMENTD_API_KEY"]},',
    `    files=[${files.join(", ")}],`,
    data.length && `    data={${data.join(", ")}},`,
    "    timeout=120,\n)",
    'if response.is_error:\n    raise SystemExit(response.json()["detail"])',
    `Path(${quote(saveAs)}).write_bytes(response.content)`,
  ];
  return lines.filter(Boolean).join("\n");
}

export const LANGUAGES = { curl, Python: python };
