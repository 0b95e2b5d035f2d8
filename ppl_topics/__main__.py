from ppl_topics.cli import main

main()
