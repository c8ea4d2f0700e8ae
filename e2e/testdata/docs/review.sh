before() { [[ $1 != 'sandpit apply'* ]] || how=answering_yes; }
