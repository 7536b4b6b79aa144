"""Keep the report of `engram diff` in one comment on a pull request. The action runs this.

The report comes on stdin. A job that may not write comments, such as a fork's, only gets a notice.
"""

import json
import os
import sys
from urllib.request import Request, urlopen

MARKER = "<!-- engram diff -->\n"
BOT = "github-actions[bot]"
LONGEST_COMMENT = 65_000


def call(method, path, body=None):
    """Send one request to GitHub's API for this repository, and return the JSON of its reply."""
    url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}"
    headers = {"Authorization": f"Bearer {os.environ['TOKEN']}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps({"body": body}).encode()
    with urlopen(Request(url, data, headers, method=method), timeout=30) as reply:
        return json.load(reply)


def own_comment(comments):
    """Return the id of the comment that an earlier run wrote, or None if there is none."""
    page = 1
    while found := call("GET", f"{comments}?per_page=100&page={page}"):
        for comment in found:
            # Anyone can write the marker, so the author counts too.
            if comment["user"]["login"] == BOT and comment["body"].startswith(MARKER):
                return comment["id"]
        page += 1
    return None


def main():
    report = sys.stdin.buffer.read().decode()
    body = MARKER + report[:LONGEST_COMMENT]
    comments = f"issues/{os.environ['PULL_REQUEST']}/comments"
    try:
        if comment_id := own_comment(comments):
            call("PATCH", f"issues/comments/{comment_id}", body)
        elif "\n|" in report:  # Without a table there is nothing worth a notification.
            call("POST", comments, body)
    except OSError as error:
        print(f"::notice::engram could not comment ({error}); that needs `pull-requests: write`")


if __name__ == "__main__":
    main()
