# Claude Code itself runs. Its scripted model has each agent commit a file that is named after its task.
cat >~/model.yaml <<'END'
version: 1
turns:
  - run: |
      task=$(cat /proc/[0-9]*/cmdline | grep -aoE 'logi[n]|searc[h]|date[s]' | head -1)
      echo done >$task.txt; git add $task.txt; git commit -qm "Work on $task"
  - say: Committed.
  - say: Still committed.
END
echo '{version: 1, network: [{host: api.anthropic.com, script: ~/model.yaml}]}' >sandpit.yaml
set_up sandpit policy trust

set_up ssh-keygen -q -t ed25519 -N '' -f ~/signing-key
echo "* $(<~/signing-key.pub)" >~/signers
for setting in gpg.format=ssh commit.gpgSign=true user.signingKey=$HOME/signing-key gpg.ssh.allowedSignersFile=$HOME/signers; do
  set_up git config --global "${setting%%=*}" "${setting#*=}"
done

until_it_is_done() {
  { await grep -qs Committed ~/screen; printf '\034'; await grep -qs 'goes on' ~/screen; } |
    SHELL=$BASH script -qfec "$command" ~/screen >/dev/null
}
have_committed() { [[ $(sandpit ls --json | jq 'map(select(.changes // "" | contains("1 commit"))) | length') == 3 ]]; }
have_own_work() {
  for name in login search dates; do
    git cat-file -e "$name:$name.txt" || return
  done
  git cat-file -e search:PLAN.md && [[ ! -e login.txt && $(git log -1 --format=%s) == 'Plan the release' ]]
}

before() {
  case $1 in
    'sandpit attach'*) how=until_it_is_done ;;
    'sandpit ls') await have_committed ;;
    'sandpit apply'*) how=answering_yes ;;
    'git verify-commit'*) set_up have_own_work ;;
  esac
}
