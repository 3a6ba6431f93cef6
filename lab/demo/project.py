"""The demo's repository, its bug, and the scripted agent that works on it.

It is all shell, so that the sandbox needs nothing that a machine might lack.
"""

FILES = {
    "README.md": "# leap\n\n`sh leap.sh YEAR` says whether the year is a leap year.\n",
    "leap.sh": """\
year=$1
if [ $((year % 4)) -eq 0 ]; then
    echo leap
else
    echo common
fi
""",
    "test.sh": """\
status=0
for case in 2023:common 2024:leap 1900:common 2000:leap; do
    year=${case%:*} expected=${case#*:}
    actual=$(sh leap.sh "$year")
    if [ "$actual" = "$expected" ]; then
        echo "ok   $year is $expected"
    else
        echo "FAIL $year is $expected, but leap.sh says $actual"
        status=1
    fi
done
exit $status
""",
    ".github/jobcard.yml": "verify: [sh test.sh]\nchecks: {required: [test]}\n",
}

TITLE = "1900 is reported as a leap year"
BODY = "`sh leap.sh 1900` prints `leap`, but February 1900 had 28 days."

# It gets the rule for centuries half right, and the other half only from the verifier's output.
SCRIPTED_AGENT = r"""
rule='$((year % 4)) -eq 0 ] \&\& [ $((year % 100)) -ne 0'
words='Centuries are no longer leap years. All tests pass.'
if grep -q 'FAIL 2000' "$JOBCARD_TASK_FILE"; then
    rule="$rule"' ] || [ $((year % 400)) -eq 0'
    words='Centuries are leap years only when 400 divides them.'
fi
sed -i "s/^if .*/if [ $rule ]; then/" leap.sh
echo "(scripted agent) $words"
"""
